#include "io/file/output_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "io/file/remote.hpp"
#include "support/error.hpp"

namespace pinpoly {

namespace fs = std::filesystem;

std::string resolved(const std::string& path) {
  if (is_remote(path) || path == "-") return path;
  std::error_code error;
  const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? path : whole.native();
}

void refuse_existing(const std::string& name) {
  throw Error("{}: it already exists\n  Use --overwrite to replace it.", name);
}

void fail_to(const char* action, const std::string& name) {
  if (errno == EPIPE) throw ClosedPipe();
  const char* remedy = "";
  if (errno == ENOSPC || errno == EDQUOT || errno == EFBIG) {
    remedy = "\n  Free some space, or write to another disk.";
  } else if (errno == ENOENT) {
    remedy = "\n  Create its folder first.";
  }
  throw Error("{}: cannot {}: {}{}", name, action, system_error_text(), remedy);
}

void move_into_place(const std::string& from, const std::string& to, const std::string& name,
                     bool overwrite) {
  if (to == "-") {
    const InputFile file(from);
    return OutputFile(to, overwrite).append(file, 0, file.size());
  }
  if (is_remote(to)) {
    if (!overwrite && status_of(to)) refuse_existing(name);
    return RemoteFiles::installed().upload(from, to);
  }
  struct stat old{};
  // Some file systems have no modes.
  if (overwrite && stat(to.c_str(), &old) == 0) chmod(from.c_str(), old.st_mode & 0777);
  // Another program may have made the file since it was looked for.
  int status =
      renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), overwrite ? 0 : RENAME_NOREPLACE);
  if (status != 0 && (errno == EINVAL || errno == ENOSYS)) {  // NFS knows no such flag.
    if (!overwrite && access(to.c_str(), F_OK) == 0) refuse_existing(name);
    status = rename(from.c_str(), to.c_str());
  }
  if (status != 0 && errno == EEXIST) refuse_existing(name);
  if (status != 0) fail_to("name it", name);
}

OutputFile::OutputFile(const std::string& path, bool overwrite)
    : name_(path == "-" ? "standard output" : path), overwrite_(overwrite) {
  struct stat status{};
  const bool exists = path != "-" && stat(path.c_str(), &status) == 0;
  if (path == "-" || (exists && !S_ISREG(status.st_mode))) {
    file_ = Descriptor(path == "-" ? dup(STDOUT_FILENO) : open(path.c_str(), O_WRONLY | O_CLOEXEC));
    if (!file_.is_open()) fail_to("open it for writing", name_);
    return;
  }
  if (!overwrite && (exists || (is_remote(path) && status_of(path)))) refuse_existing(name_);
  target_ = resolved(path);
  create_in(is_remote(path) ? fs::temp_directory_path() : fs::path(target_).parent_path());
  if (exists) fchmod(file_.get(), status.st_mode & 0777);
}

OutputFile::OutputFile(Scratch scratch) : name_(std::move(scratch.name)), target_(name_) {
  create_in(fs::temp_directory_path());
}

void OutputFile::hold_back() {
  if (seekable()) return;
  pipe_ = std::move(file_);
  target_ = name_;
  create_in(fs::temp_directory_path());
}

void OutputFile::create_in(const std::string& folder) {
  const std::string& hidden = hidden_.emplace(folder).path();
  // Giving a nameless file its name needs /proc.
  if (access("/proc/self/fd", X_OK) == 0)
    file_ = Descriptor(open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0666));
  nameless_ = file_.is_open();
  if (nameless_) return mark_in_use(file_);
  file_ = create_in_use(hidden, false);
  if (!file_.is_open()) fail_to("create it", name_);
}

OutputFile::OutputFile(std::string name, Staged staged)
    : name_(std::move(name)), target_(std::move(staged.path)) {
  const Creating guard;
  file_ = Descriptor(open(target_.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666));
  if (!file_.is_open()) fail_to("create it", name_);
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
    if (wrote < 0) fail_to("write it", name_);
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
  if (seekable() && !is_remote(name_) && !pipe_.is_open() && fsync(file_.get()) != 0 &&
      errno != EINVAL)
    fail_to("write it", name_);
}

void OutputFile::read_at(uint64_t offset, std::span<uint8_t> into) const {
  read_fully(file_, name_, offset, into);
}

std::string OutputFile::unfinished_path() const {
  return nameless_ || !hidden_ ? fmt::format("/proc/self/fd/{}", file_.get()) : hidden_->path();
}

void OutputFile::start_flushing() const noexcept {
  if (!is_remote(name_)) sync_file_range(file_.get(), 0, 0, SYNC_FILE_RANGE_WRITE);
}

void OutputFile::publish() {
  if (!hidden_) return;
  const std::string self = unfinished_path();
  if (pipe_.is_open()) {
    const InputFile held(self);
    file_ = std::move(pipe_);
    target_.clear();
    return append(held, 0, held.size());
  }
  if (!nameless_ || is_remote(name_)) return move_into_place(self, target_, name_, overwrite_);
  const auto link_as = [&](const std::string& path) {
    return linkat(AT_FDCWD, self.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
  };
  if (link_as(target_)) return;
  // Only a rename can replace a file.
  const Creating guard;
  if (errno != EEXIST || !link_as(hidden_->path())) fail_to("name it", name_);
  move_into_place(hidden_->path(), target_, name_, overwrite_);
}

}  // namespace pinpoly
