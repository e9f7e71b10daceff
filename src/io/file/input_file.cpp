#include "io/file/input_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "io/file/local_copy.hpp"
#include "io/file/remote.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {

void RandomInput::require(uint64_t offset, uint64_t count) const {
  if (holds(offset, count)) return;
  throw Error(
      "{}: it ends at byte {}, but {} should start at byte {}\n  The file is cut short. Copy it "
      "again.",
      name(), with_commas(size()), counted(count, "byte"), with_commas(offset));
}

void RandomInput::read(uint64_t offset, std::span<uint8_t> into) const {
  require(offset, into.size());
  read_within(offset, into);
}

Bytes RandomInput::read(uint64_t offset, uint64_t count) const {
  require(offset, count);
  Bytes bytes(count);
  read_within(offset, bytes);
  return bytes;
}

InputFile::InputFile(std::string path) : path_(std::move(path)) {
  const std::string readable = readable_path(path_);
  if (is_remote(readable)) {
    remote_ = RemoteFiles::installed().open(readable);
    size_ = remote_->size();
    return;
  }
  struct stat status{};
  file_ = open_for_reading(readable, status);
  if (!S_ISREG(status.st_mode)) {
    throw Error(
        "{}: this format cannot be read from a pipe or a device\n  Save it to a file first.",
        path_);
  }
  size_ = static_cast<uint64_t>(status.st_size);
}

void InputFile::expect_scan() const noexcept {
  if (remote_) remote_->expect_scan();
}

void InputFile::read_within(uint64_t offset, std::span<uint8_t> into) const {
  remote_ ? remote_->read(offset, into) : read_fully(file_, path_, offset, into);
}

void refuse_shrunk(const std::string& name, uint64_t offset) {
  throw Error(
      "{}: cannot read at byte {}: the file shrank while it was being read\n  Run the job again "
      "when no program is writing the file.",
      name, with_commas(offset));
}

void read_fully(const Descriptor& file, const std::string& name, uint64_t offset,
                std::span<uint8_t> into) {
  while (!into.empty()) {
    const ssize_t got = pread(file.get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got == 0) refuse_shrunk(name, offset);
    if (got < 0)
      throw Error("{}: cannot read at byte {}: {}", name, with_commas(offset), system_error_text());
    into = into.subspan(got);
    offset += got;
  }
}

}  // namespace pinpoly
