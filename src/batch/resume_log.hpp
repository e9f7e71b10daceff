#pragma once

#include "batch/run_options.hpp"

namespace pinpoly {

/// Remembers what each output in a folder was made from, in FOLDER/.pinpoly/.
///
/// A record is on the disk before its files get their names, and holds their sizes and times. So,
/// whenever a run is killed, a record counts only if all its files are there and unchanged. Each
/// run appends to a file of its own, so runs on many machines may share a folder.
class ResumeLog {
 public:
  struct Record {
    std::string output;
    std::string origin;  ///< Empty if the output can never count as up to date.
    Counts counts;
    std::vector<std::pair<std::string, FileStatus>> files;
    std::string polygons;  ///< The hash of their contents, or empty in a record of version 0.1.0.
  };

  /// Under --resume, reads the records of earlier runs and removes what killed runs left behind.
  ResumeLog(std::string folder, const RunOptions& options, Job& job);

  /// A hash of the flags, and of the fingerprints of these inputs, the polygons and the terrain.
  /// Empty if any fingerprint is unknown.
  std::string origin(std::span<const JobFile> inputs) const;
  /// The output's counts, if it is whole and was made from `origin` and the same polygons.
  std::optional<Counts> current(const std::string& output, const std::string& origin) const;
  /// Whether an earlier run wrote the output, so that this run may replace it.
  bool knows(const std::string& output) const;

  /// Returns once the records are on the disk. Thread-safe.
  void add(std::span<const Record> records);

 private:
  std::string within(const std::string& path) const;
  void read(const std::string& path);
  /// Appends a path's fingerprint to `text`, and returns whether it has one.
  bool add_fingerprint(const std::string& path, std::string& text) const;
  bool add_neighbours(const JobFile& file, std::string& text) const;

  mutable std::mutex cache_mutex_;
  mutable std::map<std::string, std::optional<std::string>> fingerprints_;
  mutable std::mutex lists_mutex_;
  mutable std::map<const void*, std::string> lists_;  ///< The hash of each long list of neighbours.

  std::string folder_;
  Warnings::Listener explain_;
  std::string job_;                           ///< Empty if a fingerprint is unknown.
  std::shared_future<std::string> polygons_;  ///< They are hashed while they load.
  /// As "1/3" if the output holds one shard's points alone, so that no other shard may replace it.
  std::string shard_;
  std::multimap<std::string, Record> earlier_;
  std::mutex mutex_;  ///< Guards the rest.
  std::string name_;
  std::unique_ptr<OutputFile> file_;
  size_t additions_ = 0;
};

}  // namespace pinpoly
