#include "io/csv/encoding.hpp"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <memory>

#include "support/error.hpp"

namespace pinpoly::csv {
namespace {

/// Detects UTF-16 by its byte order mark, or by the zero bytes in its first two characters.
std::optional<Encoding> utf16_kind(std::string_view start) {
  if (start.size() < 4) start = start.substr(0, 2);
  const auto zeros = [&](size_t i) {
    return start.size() >= 4 && start[i] == 0 && start[i + 2] == 0 && start[1 - i] != 0;
  };
  if (start.starts_with("\xFF\xFE") || zeros(1)) return Encoding::utf16le;
  if (start.starts_with("\xFE\xFF") || zeros(0)) return Encoding::utf16be;
  return std::nullopt;
}

}  // namespace

bool is_ascii(std::string_view text) noexcept {
  uint8_t bits = 0;
  for (const uint8_t byte : bytes_of(text)) bits |= byte;
  return bits < 0x80;
}

bool is_utf8(std::string_view text) noexcept {
  if (is_ascii(text)) return true;
  for (ByteView rest = bytes_of(text); !rest.empty();) {
    int32_t letter = 0;
    const auto size =
        rest.front() < 0x80 ? 1 : utf8proc_iterate(rest.data(), std::ssize(rest), &letter);
    if (size <= 0) return false;
    rest = rest.subspan(size);
  }
  return true;
}

std::optional<std::string> recode(std::string_view text, Encoding from, Encoding to) {
  if (!is_utf16(from) && !is_utf16(to) && is_ascii(text)) return std::string(text);
  iconv_t opened = iconv_open(name(to), name(from));
  if (reinterpret_cast<intptr_t>(opened) == -1)
    throw Error("this system cannot convert {} to {}", name(from), name(to));
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  std::string result(3 * text.size(), '\0');
  char* in = const_cast<char*>(text.begin());  // iconv only reads it.
  char* out = result.data();
  size_t in_left = text.size();
  size_t out_left = result.size();
  if (iconv(converter.get(), &in, &in_left, &out, &out_left) != 0) return std::nullopt;
  result.resize(result.size() - out_left);
  return result;
}

TextInput::TextInput(InputStream stream, std::optional<Encoding> chosen)
    : stream_(std::move(stream)), encoding_(chosen ? chosen : utf16_kind(stream_.start())) {}

size_t TextInput::read(std::span<uint8_t> into) {
  const Encoding encoding = encoding_.value_or(Encoding::utf8);
  if (!is_utf16(encoding)) return stream_.read(into);
  size_t total = 0;
  while (total < into.size() && (used_ < decoded_.size() || decode_more(encoding))) {
    const size_t count = std::min(into.size() - total, decoded_.size() - used_);
    std::ranges::copy(bytes_of(decoded_).subspan(used_, count), &into[total]);
    used_ += count;
    total += count;
  }
  return total;
}

bool TextInput::decode_more(Encoding encoding) {
  constexpr size_t kBlock = 1 << 16;
  const size_t held = raw_.size();
  raw_.resize(kBlock);
  raw_.resize(held + stream_.read(std::span(raw_).subspan(held)));
  const bool split_pair = raw_.size() == kBlock &&
                          (raw_[kBlock - (encoding == Encoding::utf16le ? 1 : 2)] & 0xFC) == 0xD8;
  const size_t whole = raw_.size() - (split_pair ? 2 : 0);
  auto text = recode(text_of(raw_).substr(0, whole), encoding, Encoding::utf8);
  if (!text) {
    throw Error(
        "{}: it is not valid {}\n  It may be cut short. Otherwise name its encoding with "
        "--encoding.",
        stream_.name(), name(encoding));
  }
  raw_.erase(raw_.begin(), raw_.begin() + static_cast<ptrdiff_t>(whole));
  decoded_ = std::move(*text);
  used_ = 0;
  return !decoded_.empty();
}

}  // namespace pinpoly::csv
