// Text is handled as UTF-8 or Windows-1252, in which separators and digits are single bytes. UTF-16
// is turned into UTF-8 on the way in, and back on the way out.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/file/input_stream.hpp"
#include "io/points/read_options.hpp"

namespace pinpoly::csv {

constexpr const char* name(Encoding encoding) {
  return kEncodingNames[static_cast<size_t>(encoding)];
}
constexpr bool is_utf16(Encoding e) { return e == Encoding::utf16le || e == Encoding::utf16be; }

bool is_ascii(std::string_view text) noexcept;
bool is_utf8(std::string_view text) noexcept;
/// Returns nothing if the text is not valid, or has a letter that `to` lacks.
std::optional<std::string> recode(std::string_view text, Encoding from, Encoding to);

/// A stream of text in which separators and digits are single bytes.
class TextInput {
 public:
  TextInput(InputStream stream, std::optional<Encoding> chosen);

  const InputStream& stream() const noexcept { return stream_; }
  /// Known only if it was chosen, or is UTF-16.
  std::optional<Encoding> encoding() const noexcept { return encoding_; }
  size_t read(std::span<uint8_t> into);

 private:
  bool decode_more(Encoding encoding);

  InputStream stream_;
  std::optional<Encoding> encoding_;
  Bytes raw_;  ///< The first half of a surrogate pair, between reads.
  std::string decoded_;
  size_t used_ = 0;
};

}  // namespace pinpoly::csv
