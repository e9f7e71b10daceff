#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "io/file/descriptor.hpp"
#include "io/file/hidden_names.hpp"
#include "io/file/input_file.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

/// A file that appears whole or not at all.
///
/// Until `publish` it has no name, so even `kill -9` leaves nothing behind. Where the file system
/// cannot do that, it has a hidden name beside its target. Standard output ("-"), pipes and devices
/// are written directly, and only by `append`. An object waits in the temporary folder, and
/// is uploaded by `publish`.
class OutputFile {
 public:
  /// A path within a hidden folder, from which someone else will move the file to its place.
  struct Staged {
    std::string path;
  };

  /// A file in the temporary folder that is never published. `name` is for messages.
  struct Scratch {
    std::string name;
  };

  OutputFile(const std::string& path, bool overwrite);
  explicit OutputFile(Scratch scratch);
  OutputFile(std::string name, Staged staged);

  const std::string& name() const noexcept { return name_; }
  /// `name` with links followed, or where it is staged.
  const std::string& target() const noexcept { return target_; }
  bool seekable() const noexcept { return !target_.empty(); }
  /// The bytes appended or reserved so far.
  uint64_t size() const noexcept { return size_; }

  /// Makes a pipe seekable: its bytes wait in the temporary folder until `publish`.
  void hold_back();

  void append(ByteView bytes);
  void append(const RandomInput& from, uint64_t offset, uint64_t count);
  /// Sets aside the next `count` bytes for `write_at`, and returns their offset.
  uint64_t reserve(uint64_t count) noexcept;
  /// Thread-safe.
  void write_at(uint64_t offset, ByteView bytes) const;
  /// Reads back what was written. Thread-safe.
  void read_at(uint64_t offset, std::span<uint8_t> into) const;

  /// A path that leads to the file before it is published.
  std::string unfinished_path() const;
  void start_flushing() const noexcept;
  /// Waits until the data is on the disk.
  void flush() const;
  /// Gives the flushed file its name.
  void publish();

 private:
  void create_in(const std::string& folder);

  std::string name_;
  std::string target_;  ///< Empty for a direct output.
  std::optional<HiddenName> hidden_;
  bool overwrite_ = false;
  bool nameless_ = false;
  Descriptor file_;
  Descriptor pipe_;  ///< Where a file that is held back goes.
  uint64_t size_ = 0;
};

/// A path without the query of any http or https URL in it, as in "/vsicurl/https://host/a?key".
inline std::string without_query(const std::string& path) {
  const bool is_url = path.starts_with("http") ||
                      (path.starts_with("/vsi") && path.find("/http") != std::string::npos);
  return is_url ? path.substr(0, path.find('?')) : path;
}

/// An absolute path, with the links in the part that exists followed.
std::string resolved(const std::string& path);

/// Renames a finished file. It takes the permissions of any file that it replaces, so a private
/// file stays private. `name` is for messages.
void move_into_place(const std::string& from, const std::string& to, const std::string& name,
                     bool overwrite);

[[noreturn]] void refuse_existing(const std::string& name);

/// Throws the error in `errno`, as "NAME: cannot ACTION".
[[noreturn]] void fail_to(const char* action, const std::string& name);

}  // namespace pinpoly
