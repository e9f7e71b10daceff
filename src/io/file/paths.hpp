// Questions about a path, which may be local or in an object store.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pinpoly {

struct FileStatus {
  enum class Kind : uint8_t { file, folder, other };

  Kind kind = Kind::file;
  uint64_t size = 0;
  int64_t modified = 0;  ///< Nanoseconds since 1970.

  friend bool operator==(const FileStatus&, const FileStatus&) = default;
};

/// Whether it starts with s3://, gs://, az://, http:// or https://.
bool is_remote(std::string_view path) noexcept;

/// Nothing if it does not exist.
std::optional<FileStatus> status_of(const std::string& path);
bool is_folder(const std::string& path);

/// The files in a folder, to `depth` levels, by their paths within it and in the order of those.
/// Hidden files and the likes of _SUCCESS are left out.
std::vector<std::string> list_files(const std::string& folder, size_t depth = SIZE_MAX);

/// Puts one slash between the two, unless `folder` is empty.
std::string joined(const std::string& folder, const std::string& name);
/// Up to and with the last slash, or empty.
std::string folder_of(const std::string& path);
std::string name_of(const std::string& path);

void create_folder(const std::string& path);

}  // namespace pinpoly
