#include "io/points/parse.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <regex>

namespace pinpoly {
namespace {

constexpr uint32_t kHasHeight = 0x80000000;
constexpr uint32_t kHasSrid = 0x20000000;

constexpr const char* kMultipoints =
    "multipoints of several points. Take them apart first, as `ogr2ogr -explodecollections` does.";
constexpr const char* kOtherShapes =
    "lines or polygons, not points. Replace each by a point first, such as its centroid.";

/// The text with each run of digits as "9", or as "3" if it has three.
std::string outline_of(std::string_view text) {
  std::string outline;
  for (size_t i = 0; i < text.size();) {
    const size_t digits = std::min(text.find_first_not_of("0123456789", i), text.size()) - i;
    outline += digits == 0 ? text[i] : digits == 3 ? '3' : '9';
    i += std::max<size_t>(digits, 1);
  }
  return outline;
}

std::string_view unquoted(std::string_view text) noexcept {
  text = trimmed(text);
  const bool quoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
  return quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

/// If the text starts with `word` in any case, removes that and trims. `word` is in lower case.
bool skip(std::string_view& text, std::string_view word) noexcept {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 32) : c; };
  if (!std::ranges::equal(text.substr(0, word.size()), word, {}, lower)) return false;
  text = trimmed(text.substr(word.size()));
  return true;
}

/// Takes a number, and any spaces after it, off the start of the text.
double take_number(std::string_view& text, char decimal_mark = '.') noexcept {
  // Typesetting, and spreadsheets in some languages, write U+2212 for a minus.
  const bool minus = text.starts_with("\xE2\x88\x92");
  if (minus || text.starts_with('+')) {
    text.remove_prefix(minus ? 3 : 1);
    if (text.starts_with('-')) return kNan;
  }
  const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
  double value = 0;
  const auto result = fast_float::from_chars_advanced(text.begin(), text.end(), value, options);
  if (result.ec != std::errc() || !std::isfinite(value)) return kNan;
  text = trimmed({result.ptr, text.end()});
  return minus ? -value : value;
}

/// Reads WKB. A read past the end gives zero and sets `cut_short`.
class WkbReader {
 public:
  explicit WkbReader(ByteView bytes) noexcept : bytes_(bytes) {}

  /// Reads a geometry's header, and returns its type code without the Z and M parts.
  uint32_t type() noexcept {
    const auto order = next<uint8_t>();
    big_endian_ = order == 0;
    const auto code = next<uint32_t>();
    if ((code & kHasSrid) != 0) srid = next<int32_t>();
    has_height = (code & kHasHeight) != 0 || (code & 0xFFFFFFF) / 1000 % 2 == 1;
    return order <= 1 && (code & 0xFFFFFFF) < 4000 ? (code & 0xFFFFFFF) % 1000 : 0;
  }

  template <class T>
  T next() noexcept {
    std::array<uint8_t, sizeof(T)> raw{};
    cut_short |= bytes_.size() < sizeof(T);
    if (cut_short) return {};
    std::copy_n(bytes_.begin(), sizeof(T), raw.begin());
    bytes_ = bytes_.subspan(sizeof(T));
    if (big_endian_) std::ranges::reverse(raw);
    return load<T>(raw.data());
  }

  int32_t srid = 0;
  bool has_height = false;
  bool cut_short = false;

 private:
  ByteView bytes_;
  bool big_endian_ = false;
};

/// Decodes hexadecimal text into `buffer`, which fits any WKB point. Other text gives no bytes.
ByteView from_hex(std::string_view text, std::array<uint8_t, 64>& buffer) noexcept {
  if (text.starts_with("\\x")) text.remove_prefix(2);
  if (text.size() % 2 != 0 || text.size() > 2 * buffer.size()) return {};
  for (size_t i = 0; i < text.size(); i += 2) {
    const char* end = text.begin() + i + 2;
    if (std::from_chars(end - 2, end, buffer[i / 2], 16).ptr != end) return {};
  }
  return ByteView(buffer).first(text.size() / 2);
}

}  // namespace

std::string_view trimmed(std::string_view text) noexcept {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

double parse_number(std::string_view text, bool decimal_comma) noexcept {
  text = unquoted(text);
  const double value = take_number(text, decimal_comma ? ',' : '.');
  return text.empty() ? value : kNan;
}

Point parse_wkb(ByteView bytes, double* height) noexcept {
  constexpr uint32_t kPoint = 1;
  constexpr uint32_t kMultiPoint = 4;
  WkbReader reader(bytes);
  uint32_t type = reader.type();
  if (type == kMultiPoint && reader.next<uint32_t>() == 1) type = reader.type();
  const Point point{reader.next<double>(), reader.next<double>()};
  if (type != kPoint || reader.cut_short || !usable(point)) return kNoPoint;
  if (height != nullptr && reader.has_height) {
    const auto z = reader.next<double>();
    if (!reader.cut_short) *height = z;
  }
  return point;
}

Point parse_geometry_text(std::string_view text, double* height) noexcept {
  text = unquoted(text);
  if (skip(text, "srid=") && (std::isnan(take_number(text)) || !skip(text, ";"))) return kNoPoint;
  const bool multi = skip(text, "multi");
  if (!skip(text, "point")) {
    std::array<uint8_t, 64> buffer{};
    return multi ? kNoPoint : parse_wkb(from_hex(text, buffer), height);
  }
  const bool named_height = skip(text, "z");
  const bool third_is_height = !skip(text, "m") || named_height;
  if (!skip(text, "(")) return kNoPoint;
  const bool nested = multi && skip(text, "(");
  const Point point{take_number(text), take_number(text)};
  for (int extra = 0; extra < 2; ++extra) {
    const double value = skip(text, "nan") ? kNan : take_number(text);
    if (extra == 0 && third_is_height && height != nullptr) *height = value;
  }
  const bool closed = skip(text, ")") && (!nested || skip(text, ")")) && text.empty();
  return closed && usable(point) ? point : kNoPoint;
}

int srid_in(std::string_view text) noexcept {
  text = unquoted(text);
  if (skip(text, "srid=")) {
    int code = 0;
    std::from_chars(text.begin(), text.end(), code);
    return code;
  }
  std::array<uint8_t, 64> buffer{};
  WkbReader reader(from_hex(text, buffer));
  reader.type();
  return reader.srid;
}

const char* explain_wkb(ByteView bytes) noexcept {
  WkbReader reader(bytes);
  const uint32_t type = reader.type();
  if (type == 4) return reader.next<uint32_t>() > 1 ? kMultipoints : nullptr;
  return type > 1 ? kOtherShapes : nullptr;
}

const char* explain_unusable(std::string_view text) {
  text = unquoted(text);
  if (text.empty() || !std::isnan(parse_number(text, false)) ||
      !std::isnan(parse_number(text, true)) || usable(parse_geometry_text(text)))
    return nullptr;
  std::array<uint8_t, 64> buffer{};
  if (const char* cause = explain_wkb(from_hex(text.substr(0, 2 * buffer.size()), buffer)))
    return cause;
  std::string_view shape = text.substr(text.find(';') + 1);
  if (skip(shape, "multipoint"))
    return shape.find(',') != std::string_view::npos ? kMultipoints : nullptr;
  skip(shape, "multi");
  if (skip(shape, "linestring") || skip(shape, "polygon")) return kOtherShapes;
  // A thousands separator is a comma, a point, an apostrophe or some kind of space.
  static const std::regex kGrouped(
      R"([-+]?[39](([,.' ]|\xA0|\xC2\xA0|\xE2\x80[\x89\x99\xAF])3)+([.,][39])?)");
  // Up to three numbers with signs between them, and perhaps the letter of a hemisphere.
  static const std::regex kAngle(
      R"([-+NSEWO]? ?([39]([.,][39])?([^39A-Za-z,;]|[dms])*){1,3}[NSEWO]?)");
  const std::string outline = outline_of(text.substr(0, 40));
  if (std::regex_match(outline, kGrouped))
    return "numbers with thousands separators. Save them without grouping.";
  if (!std::regex_match(outline, kAngle) || outline.find_first_of("/-", 1) != std::string::npos)
    return nullptr;
  return "in degrees, minutes and seconds, or have a degree sign or a hemisphere's letter. Convert "
         "them to signed decimal degrees: degrees + minutes / 60 + seconds / 3600.";
}

Point parse_pair(std::string_view text) noexcept {
  text = unquoted(text);
  std::string_view close;
  if (skip(text, "(")) {
    close = ")";
  } else if (skip(text, "[")) {
    close = "]";
  }
  const double first = take_number(text);
  if (!skip(text, ",") && !skip(text, ";")) return kNoPoint;
  const Point point{first, take_number(text)};
  return text == close && usable(point) ? point : kNoPoint;
}

}  // namespace pinpoly
