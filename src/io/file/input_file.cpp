#include "io/file/input_file.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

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
  struct stat status{};
  file_ = open_for_reading(path_, status);
  if (!S_ISREG(status.st_mode)) {
    throw Error(
        "{}: this format cannot be read from a pipe or a device\n  Save it to a file first.",
        path_);
  }
  size_ = static_cast<uint64_t>(status.st_size);
}

void InputFile::read_within(uint64_t offset, std::span<uint8_t> into) const {
  while (!into.empty()) {
    const ssize_t got = pread(file_.get(), into.data(), into.size(), static_cast<off_t>(offset));
    if (got < 0 && errno == EINTR) continue;
    if (got <= 0) {
      throw Error("{}: cannot read at byte {}: {}", path_, with_commas(offset),
                  got == 0 ? "the file shrank while it was being read" : system_error_text());
    }
    into = into.subspan(got);
    offset += got;
  }
}

}  // namespace pinpoly
