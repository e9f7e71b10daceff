#include "io/csv/dialect.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace pinpoly::csv {
namespace {

constexpr size_t kNone = std::string_view::npos;

/// Returns the offset of the quote that closes the field opened at `open`, or kNone.
size_t closing_quote(std::string_view text, size_t open) noexcept {
  for (size_t at = open + 1;; at += 2) {
    at = text.find('"', at);
    if (at == kNone || at + 1 == text.size() || text[at + 1] != '"') return at;
  }
}

std::string_view trimmed(std::string_view text) noexcept {
  while (!text.empty() && (text.front() == ' ' || text.front() == '\t')) text.remove_prefix(1);
  while (!text.empty() && (text.back() == ' ' || text.back() == '\t')) text.remove_suffix(1);
  return text;
}

bool is_quoted(std::string_view field) noexcept {
  return field.size() >= 2 && field.front() == '"' && field.back() == '"';
}

}  // namespace

RowFinder::RowFinder(std::string_view text, Dialect dialect) noexcept
    : text_(text), dialect_(dialect), next_quote_(text.find('"')) {}

std::optional<size_t> RowFinder::end_of_row(size_t start) noexcept {
  within_quotes_ = false;
  size_t line_ends = 0;
  size_t end = text_.find(dialect_.line_end, start);
  while (next_quote_ < end) {
    size_t last = next_quote_;
    if (last == start || text_[last - 1] == dialect_.separator) {
      last = closing_quote(text_, last);
      within_quotes_ = last == kNone;
      if (within_quotes_) return std::nullopt;
      for (; end < last; ++line_ends) end = text_.find(dialect_.line_end, end + 1);
    }
    next_quote_ = text_.find('"', last + 1);
  }
  if (end == kNone) return std::nullopt;
  quoted_line_ends_ += line_ends;
  return end + 1;
}

std::string_view row_content(std::string_view row) noexcept {
  if (row.ends_with('\n')) row.remove_suffix(1);
  while (row.ends_with('\r')) row.remove_suffix(1);
  return row;
}

size_t end_of_field(std::string_view row, size_t start, char separator) noexcept {
  if (start < row.size() && row[start] == '"') start = closing_quote(row, start);
  return std::min(row.find(separator, start), row.size());
}

size_t count_fields(std::string_view row, size_t start, char separator) noexcept {
  if (row.find('"', start) == kNone) return 1 + std::ranges::count(row.substr(start), separator);
  size_t count = 0;
  for (; start <= row.size(); ++count) start = end_of_field(row, start, separator) + 1;
  return count;
}

std::vector<std::string> split_row(std::string_view row, char separator) {
  std::vector<std::string> fields;
  for (size_t start = 0; start <= row.size();) {
    const size_t end = end_of_field(row, start, separator);
    const std::string_view field = trimmed(row.substr(start, end - start));
    std::string& value = fields.emplace_back();
    if (is_quoted(field)) {
      for (size_t i = 1; i + 1 < field.size(); i += field[i] == '"' ? 2 : 1) value += field[i];
    } else {
      value = field;
    }
    start = end + 1;
  }
  return fields;
}

double parse_number(std::string_view field, bool decimal_comma) noexcept {
  field = trimmed(field);
  if (is_quoted(field)) field = trimmed(field.substr(1, field.size() - 2));
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  const char* end = field.data() + field.size();
  const fast_float::parse_options options(fast_float::chars_format::general,
                                          decimal_comma ? ',' : '.');
  double value = 0;
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the end is given
  const auto result = fast_float::from_chars_advanced(field.data(), end, value, options);
  const bool usable = result.ec == std::errc() && result.ptr == end && std::isfinite(value);
  return usable ? value : std::numeric_limits<double>::quiet_NaN();
}

std::string quoted(std::string_view value, char separator) {
  if (value.find_first_of("\"\r\n") == kNone && value.find(separator) == kNone) {
    return std::string(value);
  }
  std::string text = "\"";
  for (const char c : value) text.append(c == '"' ? 2 : 1, c);
  return text + '"';
}

std::string guarded(std::string text) {
  const bool formula = text.find_first_of("=+-@\t\r") == 0 && std::isnan(parse_number(text, false));
  return formula ? "'" + text : std::move(text);
}

}  // namespace pinpoly::csv
