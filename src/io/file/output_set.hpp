#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/file/output_file.hpp"
#include "io/file/paths.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

/// The files that a job reads. No output may be one of them, under whatever name. Thread-safe.
class ProtectedFiles {
 public:
  void add(const std::vector<std::string>& paths);
  bool holds(const std::string& path) const;
  /// Throws if the path leads to one of the files.
  void refuse(const std::string& path) const;

 private:
  mutable std::mutex mutex_;
  std::set<std::string> files_;
};

/// Outputs that belong together. None is published until all are complete.
class OutputSet {
 public:
  /// `inputs` must outlive this.
  OutputSet(ProtectedFiles& inputs, bool overwrite) : inputs_(&inputs), overwrite_(overwrite) {}

  /// Throws if `create` would refuse the path.
  void check(const std::string& path) const;
  /// Adds to the inputs, and checks the files already created against them.
  void protect(const std::vector<std::string>& inputs);
  OutputFile& create(const std::string& path);
  OutputFile* create_if_named(const std::string& path) {
    return path.empty() ? nullptr : &create(path);
  }

  // Files that a library writes, or that are too many to keep open, wait in a hidden folder, which
  // is removed with whatever is not adopted. These are thread-safe.

  /// Puts the hidden folder within `folder`, and not beside the first file that is staged.
  void stage_within(const std::string& folder);
  /// Returns an unused name in the hidden folder.
  std::string stage(const std::string& path);
  std::unique_ptr<OutputFile> create_staged(const std::string& path);
  /// Creates a file there that is never published.
  std::unique_ptr<OutputFile> create_scratch() { return create_staged(staged_for_); }
  /// Has `publish` move a complete file from the hidden folder to `path`.
  void adopt(const std::string& staged, const std::string& path);
  void adopt(const OutputFile& staged) { adopt(staged.target(), staged.name()); }

  // Call these when all files are complete.

  /// Aborts the files.
  void clear() noexcept {
    files_.clear();
    adopted_.clear();
  }
  /// Has `publish` remove the companions of the files that it replaces. Warns of any other
  /// companion that it leaves beside an output.
  void retire_companions(Warnings& warnings);
  std::set<std::string> paths() const;

  /// Sets each file's time to the present, and returns what `status_of` will say of its path.
  std::vector<std::pair<std::string, FileStatus>> stamp();
  /// Starts writing the files to the disk, and does not wait.
  void start_flushing() const;
  void flush();
  /// The first file created appears last, so a reader that sees it finds the others too.
  void publish();

 private:
  void make_staging(const std::string& folder, const std::string& output);

  ProtectedFiles* inputs_;
  bool overwrite_;
  std::vector<std::unique_ptr<OutputFile>> files_;
  std::mutex mutex_;  ///< Guards the rest.
  Descriptor staging_lock_;
  std::optional<HiddenName> staging_;
  std::string staged_for_;
  size_t staged_ = 0;
  std::vector<std::pair<std::string, std::string>> adopted_;
  bool flushed_ = false;
  std::vector<std::string> retired_;
};

}  // namespace pinpoly
