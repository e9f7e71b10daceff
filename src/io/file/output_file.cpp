#include "io/file/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <ranges>

#include "support/error.hpp"

namespace pinpoly {
namespace {

namespace fs = std::filesystem;

/// A fixed array, as a signal handler may neither lock nor allocate.
std::array<std::atomic<const char*>, 64> hidden_names;

void swap_hidden_name(const char* from, const char* to) {
  for (auto& name : hidden_names) {
    const char* expected = from;
    if (name.compare_exchange_strong(expected, to)) return;
  }
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : whole;
}

[[noreturn]] void refuse_existing(const std::string& name) {
  throw Error("{}: it already exists\n  Use --overwrite to replace it.", name);
}

}  // namespace

OutputFile::OutputFile(const std::string& path, bool overwrite)
    : name_(path == "-" ? "standard output" : path), overwrite_(overwrite) {
  struct stat status{};
  const bool exists = path != "-" && stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && !S_ISREG(status.st_mode))) {
    file_ = Descriptor(path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_.is_open()) fail("open it for writing");
    return;
  }
  if (exists && !overwrite) refuse_existing(name_);
  target_ = resolved(path);
  open_beside_target();
  // A file that replaces a private one stays private. Some file systems have no modes.
  if (exists) fchmod(file_.get(), status.st_mode & 0777);
}

void OutputFile::open_beside_target() {
  const fs::path folder = fs::path(target_).parent_path();
  std::random_device random;
  hidden_name_ = folder / fmt::format(".pinpoly-{:08x}{:08x}.part", random(), random());
  // Giving a nameless file its name needs /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
  }
  if (!file_.is_open()) {
    file_ = Descriptor(open(hidden_name_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
    if (!file_.is_open()) fail("create it");
    has_hidden_name_ = true;
  }
  swap_hidden_name(nullptr, hidden_name_.c_str());
}

OutputFile::~OutputFile() {
  if (has_hidden_name_) unlink(hidden_name_.c_str());
  swap_hidden_name(hidden_name_.c_str(), nullptr);
}

void OutputFile::fail(const char* action) const {
  const char* remedy = "";
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
    remedy = "\n  Free some space, or write to another disk.";
  } else if (errno == ENOENT) {
    remedy = "\n  Create its folder first.";
  }
  throw Error("{}: cannot {}: {}{}", name_, action, system_error_text(), remedy);
}

uint64_t OutputFile::reserve(uint64_t count) noexcept {
  return std::exchange(size_, size_ + count);
}

void OutputFile::append(ByteView bytes) { write_at(reserve(bytes.size()), bytes); }

void OutputFile::append(const RandomInput& from, uint64_t offset, uint64_t count) {
  constexpr uint64_t kBlock = 512 << 10;  // Stays in the cache between the read and the write.
  for (uint64_t done = 0; done < count; done += kBlock) {
    append(from.read(offset + done, std::min(kBlock, count - done)));
  }
}

void OutputFile::write_at(uint64_t offset, ByteView bytes) const {
  for (size_t done = 0; done < bytes.size();) {
    const ssize_t wrote = seekable() ? pwrite(file_.get(), &bytes[done], bytes.size() - done,
                                              static_cast<off_t>(offset + done))
                                     : write(file_.get(), &bytes[done], bytes.size() - done);
    if (wrote < 0 && errno == EINTR) continue;
    if (wrote < 0) fail("write it");
    done += wrote;
  }
  // Start the disk on older data now, so that it works during the job and not after it. The lag
  // keeps clear of ranges that other threads are still writing. `flush` reports any failure.
  constexpr uint64_t kStride = 32 << 20;
  const uint64_t strides = (offset + bytes.size()) / kStride;
  if (seekable() && strides > offset / kStride && strides > 1) {
    sync_file_range(file_.get(), 0, static_cast<off_t>((strides - 1) * kStride),
                    SYNC_FILE_RANGE_WRITE);
  }
}

void OutputFile::flush() const {
  // EINVAL: this file system has no such thing.
  if (seekable() && fsync(file_.get()) != 0 && errno != EINVAL) fail("write it");
}

void OutputFile::publish() {
  if (!seekable()) return;
  const char* hidden = hidden_name_.c_str();
  if (!has_hidden_name_) {
    const std::string self = fmt::format("/proc/self/fd/{}", file_.get());
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) != 0) fail("name it");
    has_hidden_name_ = true;
  }
  // Another program may have made the file since the constructor looked.
  int status =
      renameat2(AT_FDCWD, hidden, AT_FDCWD, target_.c_str(), overwrite_ ? 0 : RENAME_NOREPLACE);
  if (status != 0 && (errno == EINVAL || errno == ENOSYS)) {  // NFS knows no such flag.
    if (!overwrite_ && access(target_.c_str(), F_OK) == 0) refuse_existing(name_);
    status = rename(hidden, target_.c_str());
  }
  if (status != 0 && errno == EEXIST) refuse_existing(name_);
  if (status != 0) fail("name it");
  has_hidden_name_ = false;
}

void Outputs::refuse_input(const std::string& path) const {
  std::error_code missing;
  if (!fs::exists(path, missing)) return;
  for (const std::string& input : inputs_) {
    if (fs::equivalent(path, input == "-" ? "/dev/stdin" : input, missing)) {
      throw Error(
          "{}: this output is also an input\n  pinpoly never changes its inputs. Choose another "
          "name.",
          path);
    }
  }
}

void Outputs::protect(const std::vector<std::string>& inputs) {
  inputs_.insert(inputs_.end(), inputs.begin(), inputs.end());
  for (const auto& file : files_) {
    if (file->seekable()) refuse_input(file->name());
  }
}

OutputFile& Outputs::create(const std::string& path) {
  if (path != "-") refuse_input(path);
  for (const auto& file : files_) {
    if (path == "-" ? file->name() == "standard output"
                    : file->seekable() && resolved(file->name()) == resolved(path)) {
      throw UsageError("{}: two outputs have this name", file->name());
    }
  }
  return *files_.emplace_back(std::make_unique<OutputFile>(path, overwrite_));
}

void Outputs::check(const std::string& path) const {
  refuse_input(path);
  std::error_code missing;
  if (!overwrite_ && fs::exists(path, missing)) refuse_existing(path);
}

const std::string& Outputs::staging_folder(const std::string& path) {
  if (!staging_) staging_.emplace(resolved(path).parent_path(), path);
  return staging_->path();
}

void Outputs::adopt(const std::string& staged, const std::string& path) {
  check(path);
  struct stat status{};
  if (fsync(open_for_reading(staged, status).get()) != 0 && errno != EINVAL) {
    throw Error("{}: cannot write it: {}", path, system_error_text());
  }
  adopted_.emplace_back(staged, path);
}

void Outputs::retire(const std::string& path) {
  check(path);
  retired_.push_back(path);
}

void Outputs::flush() {
  for (const auto& file : files_) file->flush();
}

void Outputs::publish() {
  flush();
  for (const auto& file : files_ | std::views::reverse) file->publish();
  for (const std::string& path : retired_) fs::remove(path);
  for (const auto& [staged, path] : adopted_) {
    std::error_code error;
    fs::create_directories(resolved(path).parent_path(), error);
    fs::rename(staged, resolved(path), error);
    if (error) throw Error("{}: cannot name it: {}", path, error.message());
  }
}

void remove_unfinished_outputs() noexcept {
  StagingFolder::remove_current();
  for (const auto& name : hidden_names) {
    if (const char* path = name.load()) unlink(path);
  }
}

}  // namespace pinpoly
