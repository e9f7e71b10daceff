#include "io/file/input_stream.hpp"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <new>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {

void InputStream::EndInflate::operator()(z_stream_s* stream) const noexcept {
  inflateEnd(stream);
  delete stream;
}

InputStream::InputStream(const std::string& path)
    : name_(path == "-" ? "standard input" : path), stored_(size_t{1} << 17) {
  struct stat status{};
  file_ = open_for_reading(path, status);
  if (S_ISREG(status.st_mode)) size_ = status.st_size;
  refill();
  if (text_of(pending_).starts_with("\x1F\x8B")) {
    gzip_.reset(new z_stream{});
    constexpr int kGzipOnly = 16 + MAX_WBITS;
    if (inflateInit2(gzip_.get(), kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
}

void InputStream::refill() { pending_ = {stored_.data(), read_stored(stored_)}; }

size_t InputStream::read(std::span<uint8_t> into) {
  if (gzip_) return inflate_into(into);
  const size_t held = std::min(into.size(), pending_.size());
  std::copy_n(pending_.data(), held, into.data());
  pending_ = pending_.subspan(held);
  return held + read_stored(into.subspan(held));
}

size_t InputStream::read_stored(std::span<uint8_t> into) {
  size_t total = 0;
  while (total < into.size()) {
    const ssize_t got = ::read(file_.get(), &into[total], into.size() - total);
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) throw Error("{}: cannot read it: {}", name_, system_error_text());
    if (got == 0) break;
    total += got;
  }
  position_ += total;
  return total;
}

size_t InputStream::inflate_into(std::span<uint8_t> into) {
  size_t total = 0;
  while (total < into.size()) {
    if (pending_.empty()) refill();
    if (pending_.empty() && !within_member_) break;
    gzip_->next_in = pending_.data();
    gzip_->avail_in = static_cast<uInt>(pending_.size());
    gzip_->next_out = &into[total];
    gzip_->avail_out = static_cast<uInt>(std::min<size_t>(into.size() - total, UINT32_MAX));
    const int status = inflate(gzip_.get(), Z_NO_FLUSH);
    pending_ = pending_.last(gzip_->avail_in);
    total = gzip_->next_out - into.data();
    within_member_ = status != Z_STREAM_END;
    if (status == Z_STREAM_END) {
      inflateReset(gzip_.get());  // Another member may follow, as after `cat a.gz b.gz`.
    } else if (status != Z_OK) {
      throw Error("{}: the gzip data is {} at byte {}\n  Copy or compress the file again.", name_,
                  status == Z_BUF_ERROR ? "cut short" : "damaged", with_commas(position()));
    }
  }
  return total;
}

}  // namespace pinpoly
