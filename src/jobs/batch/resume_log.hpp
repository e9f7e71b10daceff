#pragma once

#include <map>

#include "jobs/context.hpp"

namespace pinpoly {

/// Remembers what each output in a folder was made from, in FOLDER/.pinpoly/.
///
/// A record is on the disk before its files get their names, and holds their sizes and times. So it
/// counts only once they are all there, unchanged, whenever the run was killed. Each run appends to
/// a file of its own, and runs on many machines may share a folder.
class ResumeLog {
 public:
  struct Record {
    std::string output;
    std::string origin;  ///< Empty if the output lacks some of its inputs.
    Counts counts;
    std::vector<std::pair<std::string, FileStatus>> files;
  };

  /// Under --resume, reads the records of earlier runs and removes what killed ones left behind.
  ResumeLog(std::string folder, Context& context);

  /// Changes whenever these inputs, the polygons or the flags do.
  std::string origin(std::span<const FileResult> inputs) const;
  /// The output's counts, if it is whole and made from `origin`.
  std::optional<Counts> current(const std::string& output, const std::string& origin) const;
  /// Whether an earlier run wrote it, so that this one may replace it.
  bool knows(const std::string& output) const { return earlier_.contains(within(output)); }

  /// Returns once they are on the disk. Thread-safe.
  void add(std::span<const Record> records);

 private:
  std::string within(const std::string& path) const;
  void read(const std::string& path);

  std::string folder_;
  std::string job_;
  /// As "1/3" if the output holds one shard's points alone, so that no other may replace it.
  std::string shard_;
  std::multimap<std::string, Record> earlier_;
  std::mutex mutex_;  ///< Guards the rest.
  std::string name_;
  std::unique_ptr<OutputFile> file_;
  size_t additions_ = 0;
};

}  // namespace pinpoly
