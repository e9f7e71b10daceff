#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/file/descriptor.hpp"
#include "io/file/input_file.hpp"
#include "io/file/staging_folder.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

/// A file that appears whole or not at all.
///
/// Until `publish` it has no name, so even `kill -9` leaves nothing behind. Where the file system
/// cannot do that, it has a hidden name beside its target, which the destructor and
/// `remove_unfinished_outputs` remove. Standard output ("-"), pipes and devices are written
/// directly, and only by `append`.
class OutputFile {
 public:
  OutputFile(const std::string& path, bool overwrite);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& name() const noexcept { return name_; }
  bool seekable() const noexcept { return !target_.empty(); }
  /// The bytes appended or reserved so far.
  uint64_t size() const noexcept { return size_; }

  void append(ByteView bytes);
  void append(const RandomInput& from, uint64_t offset, uint64_t count);
  /// Sets aside the next `count` bytes for `write_at`, and returns their offset.
  uint64_t reserve(uint64_t count) noexcept;
  /// Thread-safe.
  void write_at(uint64_t offset, ByteView bytes) const;

  /// Waits until the data is on the disk.
  void flush() const;
  /// Gives the flushed file its name.
  void publish();

 private:
  [[noreturn]] void fail(const char* action) const;
  void open_beside_target();

  std::string name_;
  std::string target_;  ///< `name_` with links followed; empty for a direct output.
  std::string hidden_name_;
  bool overwrite_;
  bool has_hidden_name_ = false;
  Descriptor file_;
  uint64_t size_ = 0;
};

/// A job's outputs. None is published until all are complete.
class Outputs {
 public:
  /// No output may be one of `inputs`, under whatever name.
  Outputs(std::vector<std::string> inputs, bool overwrite)
      : inputs_(std::move(inputs)), overwrite_(overwrite) {}

  /// Throws if `create` would refuse the path.
  void check(const std::string& path) const;
  /// A hidden folder beside `path`, for files that a library writes, or that are too many to keep
  /// open.  It is removed with whatever is not adopted.
  const std::string& staging_folder(const std::string& path);
  /// Has `publish` move a closed file from there to `path`, whose folder it creates.
  void adopt(const std::string& staged, const std::string& path);
  /// Has `publish` remove a file that describes an older output.
  void retire(const std::string& path);
  /// Adds to `inputs`, and checks the files already created against them.
  void protect(const std::vector<std::string>& inputs);
  OutputFile& create(const std::string& path);
  OutputFile* create_if_named(const std::string& path) {
    return path.empty() ? nullptr : &create(path);
  }
  void flush();
  /// The first file created appears last, so whoever sees it finds the others there.
  void publish();

 private:
  void refuse_input(const std::string& path) const;

  std::vector<std::string> inputs_;
  bool overwrite_;
  std::vector<std::unique_ptr<OutputFile>> files_;
  std::optional<StagingFolder> staging_;
  std::vector<std::pair<std::string, std::string>> adopted_;
  std::vector<std::string> retired_;
};

/// Removes the hidden names and folders of all unpublished outputs. Safe in a signal handler.
void remove_unfinished_outputs() noexcept;

}  // namespace pinpoly
