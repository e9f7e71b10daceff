#include "io/file/input_stream.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "io/file/remote.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

size_t take(std::span<uint8_t>& from, std::span<uint8_t> into) {
  const size_t count = std::min(into.size(), from.size());
  std::copy_n(from.data(), count, into.data());
  from = from.subspan(count);
  return count;
}

}  // namespace

InputStream::InputStream(const std::string& path, bool decompresses)
    : name_(name_for(path)), stored_(is_remote(path) ? 4096 : 1 << 17), start_(256) {
  if (is_remote(path)) {
    remote_ = RemoteFiles::installed().open(path);
    size_ = remote_->size();
  } else {
    struct stat status{};
    file_ = open_for_reading(path, status);
    // Standard input may be a file of which a part has been read.
    if (S_ISREG(status.st_mode))
      size_ = std::max<off_t>(status.st_size - lseek(file_.get(), 0, SEEK_CUR), 0);
  }
  refill();
  const Compression compression = compression_of(pending_);
  if (decompresses && compression != Compression::none) decompressor_.emplace(compression);
  start_.resize(read(start_));
  unread_start_ = start_;
}

std::optional<double> InputStream::progress() const noexcept {
  if (size_.value_or(0) == 0) return std::nullopt;
  return static_cast<double>(position_ - pending_.size()) / static_cast<double>(size_.value_or(1));
}

std::string_view InputStream::text_start() const noexcept {
  return start().substr(start().starts_with("\xEF\xBB\xBF") ? 3 : 0);
}

std::string InputStream::read_text() {
  std::string text;
  Bytes block(1 << 16);
  while (const size_t size = read(block)) text += text_of(block).substr(0, size);
  text.erase(0, start().size() - text_start().size());
  return text;
}

void InputStream::refill() { pending_ = {stored_.data(), read_stored(stored_)}; }

size_t InputStream::read(std::span<uint8_t> into) {
  const size_t held = take(unread_start_, into);
  into = into.subspan(held);
  if (decompressor_) return held + decompress(into);
  const size_t buffered = take(pending_, into);
  return held + buffered + read_stored(into.subspan(buffered));
}

size_t InputStream::read_stored(std::span<uint8_t> into) {
  size_t total = 0;
  if (remote_) {
    if (position_ > 0) remote_->expect_scan();  // The first read may be only a format probe.
    total = std::min<uint64_t>(into.size(), remote_->size() - position_);
    remote_->read(position_, into.first(total));
  }
  while (!remote_ && total < into.size()) {
    const ssize_t got = ::read(file_.get(), &into[total], into.size() - total);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error("{}: cannot read it: {}", name_, system_error_text());
    if (got == 0 && position_ + total < size_.value_or(0)) refuse_shrunk(name_, position_ + total);
    if (got == 0) break;
    total += got;
  }
  position_ += total;
  return total;
}

size_t InputStream::decompress(std::span<uint8_t> into) {
  using enum Decompressor::Status;
  const size_t wanted = into.size();
  while (!into.empty()) {
    if (pending_.empty()) refill();
    if (pending_.empty() && status_ == between_streams) break;
    const size_t before = pending_.size() + into.size();
    status_ = decompressor_.value().step(pending_, into);
    if (status_ == damaged || pending_.size() + into.size() == before) {
      throw Error("{}: the compressed data is {} at byte {}\n  Copy or compress the file again.",
                  name_, status_ == damaged ? "damaged" : "cut short",
                  with_commas(position_ - pending_.size()));
    }
  }
  return wanted - into.size();
}

}  // namespace pinpoly
