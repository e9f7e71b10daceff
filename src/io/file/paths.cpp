#include "io/file/paths.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "io/file/remote.hpp"
#include "support/error.hpp"

namespace pinpoly {
namespace {

namespace fs = std::filesystem;

const RemoteFiles* remote_files = nullptr;

bool is_hidden(const std::string& name) {
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
}

}  // namespace

void RemoteFiles::install(const RemoteFiles& files) noexcept { remote_files = &files; }

const RemoteFiles& RemoteFiles::installed() {
  if (remote_files == nullptr) throw Error("this program cannot reach object stores");
  return *remote_files;
}

bool is_remote(std::string_view path) noexcept {
  return std::ranges::any_of(std::array{"s3://", "gs://", "az://", "http://", "https://"},
                             [&](const char* scheme) { return path.starts_with(scheme); });
}

std::optional<FileStatus> status_of(const std::string& path) {
  if (is_remote(path)) return RemoteFiles::installed().status(path);
  using enum FileStatus::Kind;
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return std::nullopt;
  const FileStatus::Kind special = S_ISDIR(status.st_mode) ? folder : other;
  return FileStatus{S_ISREG(status.st_mode) ? file : special, static_cast<uint64_t>(status.st_size),
                    status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

bool is_folder(const std::string& path) {
  const auto status = status_of(path);
  return status && status->kind == FileStatus::Kind::folder;
}

std::vector<std::string> list_files(const std::string& folder, size_t depth,
                                    std::vector<std::string>* unlisted) {
  std::vector<std::string> files;
  if (is_remote(folder)) {
    files = RemoteFiles::installed().list(folder);
    std::erase_if(files, [&](const fs::path& path) {
      if (std::cmp_greater(std::ranges::distance(path), depth) ||
          std::ranges::any_of(path.parent_path(), is_hidden))
        return true;
      if (unlisted != nullptr && is_hidden(path.filename())) unlisted->push_back(path);
      return is_hidden(path.filename());
    });
    std::ranges::sort(files);
    return files;
  }
  const std::string root = joined(folder, "");
  try {
    constexpr auto kLinksToo = fs::directory_options::follow_directory_symlink;
    for (fs::recursive_directory_iterator at(root, kLinksToo), end; at != end; ++at) {
      const bool hidden = is_hidden(at->path().filename());
      if (hidden || static_cast<size_t>(at.depth()) + 1 >= depth) at.disable_recursion_pending();
      // A broken link is listed, so that opening it gives an error with its name.
      std::vector<std::string>* list = hidden ? unlisted : &files;
      if (list != nullptr && !at->is_directory())
        list->push_back(at->path().native().substr(root.size()));
    }
  } catch (const fs::filesystem_error& error) {
    throw Error("{}: cannot list it: {}", error.path1().empty() ? folder : error.path1().native(),
                error.code().message());
  }
  std::ranges::sort(files);
  return files;
}

std::string joined(const std::string& folder, const std::string& name) {
  return folder.empty() || folder.ends_with('/') ? folder + name : folder + '/' + name;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::string name_of(const std::string& path) { return path.substr(path.rfind('/') + 1); }

void create_folder(const std::string& path) {
  std::error_code error;
  if (!path.empty() && !is_remote(path) && !fs::create_directories(path, error) && error)
    throw Error("{}: cannot create the folder: {}", path, error.message());
}

}  // namespace pinpoly
