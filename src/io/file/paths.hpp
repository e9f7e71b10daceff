// Operations on paths, which may be local or in an object store.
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

/// Whether the path starts with s3://, gs://, az://, http:// or https://.
bool is_remote(std::string_view path) noexcept;

/// Returns nullopt if the path does not exist.
std::optional<FileStatus> status_of(const std::string& path);
bool is_folder(const std::string& path);

/// Returns the sorted relative paths of the files in a folder, to `depth` levels. Names that start
/// with a dot or an underscore, such as _SUCCESS, are left out. `unlisted` gets such files of the
/// folders that are listed.
std::vector<std::string> list_files(const std::string& folder, size_t depth = SIZE_MAX,
                                    std::vector<std::string>* unlisted = nullptr);

/// Throws if one of a folder's files belongs to a table whose log says which files count.
void refuse_logged_tables(const std::string& folder, const std::vector<std::string>& names);

/// Joins the two with one slash. Returns `name` if `folder` is empty.
std::string joined(const std::string& folder, const std::string& name);
/// The path up to and including its last slash, or empty.
std::string folder_of(const std::string& path);
std::string name_of(const std::string& path);

void create_folder(const std::string& path);

}  // namespace pinpoly
