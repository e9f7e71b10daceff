#include "io/file/output_set.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <ranges>

#include "io/file/companions.hpp"
#include "io/file/remote.hpp"
#include "support/error.hpp"

namespace pinpoly {

namespace {

namespace fs = std::filesystem;

/// The same for all names of a file, and empty if there is none.
std::string identity(const std::string& path) {
  if (is_remote(path)) return path;
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && !S_ISCHR(status.st_mode)
             ? fmt::format("{} {}", status.st_dev, status.st_ino)
             : "";
}

}  // namespace

void ProtectedFiles::add(const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    const std::string key = identity(path == "-" ? "/dev/stdin" : path);
    const std::scoped_lock lock(mutex_);
    if (!key.empty()) files_.insert(key);
  }
}

bool ProtectedFiles::holds(const std::string& path) const {
  const std::string key = identity(path);
  const std::scoped_lock lock(mutex_);
  return files_.contains(key);
}

void ProtectedFiles::refuse(const std::string& path) const {
  if (!holds(path)) return;
  throw Error(
      "{}: this output is also an input\n  pinpoly never changes its inputs. Choose another name.",
      path);
}

void OutputSet::protect(const std::vector<std::string>& inputs) {
  inputs_->add(inputs);
  for (const auto& file : files_) {
    if (file->seekable()) inputs_->refuse(file->name());
  }
}

OutputFile& OutputSet::create(const std::string& path) {
  if (path != "-") inputs_->refuse(path);
  flushed_ = false;
  for (const auto& file : files_) {
    if (path == "-" ? file->name() == "standard output"
                    : file->name() == path || file->target() == resolved(path))
      throw UsageError("{}: two outputs have this name", file->name());
  }
  return *files_.emplace_back(std::make_unique<OutputFile>(path, overwrite_));
}

void OutputSet::check(const std::string& path) const {
  inputs_->refuse(path);
  const auto status = overwrite_ || path == "-" ? std::nullopt : status_of(path);
  if (status && status->kind != FileStatus::Kind::other) refuse_existing(path);
}

void OutputSet::make_staging(const std::string& folder, const std::string& output) {
  staged_for_ = output;
  const std::string& path =
      staging_
          .emplace(is_remote(output) || output == "-" ? fs::temp_directory_path().native() : folder)
          .path();
  staging_lock_ = create_in_use(path, true);
  if (!staging_lock_.is_open()) fail_to("create it", output);
}

void OutputSet::stage_within(const std::string& folder) {
  const std::scoped_lock lock(mutex_);
  if (!staging_) make_staging(resolved(folder), folder);
}

std::string OutputSet::stage(const std::string& path) {
  const std::scoped_lock lock(mutex_);
  if (!staging_) make_staging(fs::path(resolved(path)).parent_path(), path);
  return fmt::format("{}/{}", staging_ ? staging_->path() : "", staged_++);
}

std::unique_ptr<OutputFile> OutputSet::create_staged(const std::string& path) {
  return std::make_unique<OutputFile>(path, OutputFile::Staged{stage(path)});
}

void OutputSet::adopt(const std::string& staged, const std::string& path) {
  check(path);
  const std::scoped_lock lock(mutex_);
  adopted_.emplace_back(staged, path);
  flushed_ = false;
}

std::set<std::string> OutputSet::paths() const {
  std::set<std::string> all;
  for (const auto& entry : adopted_) all.insert(entry.second);
  for (const auto& file : files_) all.insert(file->name());
  return all;
}

void OutputSet::retire_companions(Warnings& warnings) {
  const std::set<std::string> own = paths();
  const auto exists = [](const std::string& path) { return companion_status(path).has_value(); };
  for (const std::string& path : own) {
    // In an object store each look is a request.
    if (is_remote(path) && !overwrite_) continue;
    for (const Companion& other : companions_of(path)) {
      if (own.contains(other.path) || !exists(other.path)) continue;
      if (overwrite_ && !inputs_->holds(other.path) &&
          std::ranges::none_of(other.other_owners, exists)) {
        retired_.push_back(other.path);
      } else {
        warnings.add(
            "{}: programs will read {} with it, which was made for another file\n  Remove that "
            "file, or choose another name.",
            path, other.path);
      }
    }
  }
}

std::vector<std::pair<std::string, FileStatus>> OutputSet::stamp() {
  std::vector<std::pair<std::string, FileStatus>> all;
  const auto add = [&](const std::string& unfinished, const std::string& path) {
    std::array<timespec, 2> times{};
    clock_gettime(CLOCK_REALTIME, times.data());
    times[1] = times[0];
    utimensat(AT_FDCWD, unfinished.c_str(), times.data(), 0);
    all.emplace_back(path, status_of(unfinished).value_or(FileStatus{}));
  };
  for (const auto& [staged, path] : adopted_) add(staged, path);
  for (const auto& file : files_) add(file->unfinished_path(), file->name());
  return all;
}

void OutputSet::start_flushing() const {
  for (const auto& file : files_) file->start_flushing();
}

void OutputSet::flush() {
  if (std::exchange(flushed_, true)) return;
  for (const auto& file : files_) file->flush();
  // One wait for the whole file system is far quicker than one for each of many files.
  constexpr size_t kFew = 16;
  if (is_remote(staged_for_) || (adopted_.size() > kFew && syncfs(staging_lock_.get()) == 0))
    return;
  for (const auto& [staged, path] : adopted_) {
    struct stat status{};
    if (fsync(open_for_reading(staged, status).get()) != 0 && errno != EINVAL)
      fail_to("write it", path);
  }
}

void OutputSet::publish() {
  flush();
  std::string folder;  // All folders come first, so that a failure here publishes no file.
  for (const auto& [staged, path] : adopted_) {
    if (folder_of(path) != folder) create_folder(folder = folder_of(path));
  }
  for (const std::string& path : retired_)
    is_remote(path) ? RemoteFiles::installed().remove(path) : void(fs::remove(path));
  for (const auto& [staged, path] : adopted_)
    move_into_place(staged, overwrite_ ? resolved(path) : path, path, overwrite_);
  for (const auto& file : files_ | std::views::reverse) file->publish();
}

}  // namespace pinpoly
