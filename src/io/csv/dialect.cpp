#include "io/csv/dialect.hpp"

#include <hwy/highway.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "io/points/parse.hpp"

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

bool is_quoted(std::string_view field) noexcept {
  return field.size() >= 2 && field.front() == '"' && field.back() == '"';
}

/// Returns the offset of the separator after the field at `start`, or the row's size.
size_t end_of_field(std::string_view row, size_t start, char separator) noexcept {
  if (separator == ' ') start = row.find_first_not_of(" \t", start);
  if (start < row.size() && row[start] == '"') start = closing_quote(row, start);
  return std::min(separator == ' ' ? row.find_first_of(" \t", start) : row.find(separator, start),
                  row.size());
}

/// The number of fields from the one at `start` to the row's end.
size_t count_fields(std::string_view row, size_t start, char separator) noexcept {
  if (separator != ' ' && row.find('"', start) == kNone)
    return 1 + std::ranges::count(row.substr(start), separator);
  size_t count = 0;
  for (; start <= row.size(); ++count) start = end_of_field(row, start, separator) + 1;
  return count;
}

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kBlock = 64;

/// Returns a bit for each of kBlock bytes, set where it equals `byte`. Baseline SIMD instructions
/// suffice on every processor, so there is no run-time dispatch.
uint64_t byte_mask(const char* block, char byte) noexcept {
  const hn::CappedTag<uint8_t, 16> tag;
  uint64_t bits = 0;
  for (size_t i = 0; i < kBlock; i += hn::Lanes(tag)) {
    const auto bytes = hn::LoadU(tag, reinterpret_cast<const uint8_t*>(block + i));
    bits |= hn::BitsFromMask(tag, hn::Eq(bytes, hn::Set(tag, static_cast<uint8_t>(byte)))) << i;
  }
  return bits;
}

}  // namespace

RowFinder::RowFinder(std::string_view text, Dialect dialect) noexcept
    : text_(text), dialect_(dialect), next_quote_(text.find('"')) {}

std::optional<size_t> RowFinder::end_of_row(size_t start) noexcept {
  within_quotes_ = stray_quote_ = false;
  size_t line_ends = 0;
  size_t end = text_.find(dialect_.line_end, start);
  while (next_quote_ < end) {
    size_t last = next_quote_;
    if (last == start || text_[last - 1] == dialect_.separator ||
        (dialect_.separator == ' ' && text_[last - 1] == '\t')) {
      last = closing_quote(text_, last);
      within_quotes_ = last == kNone;
      if (within_quotes_) return std::nullopt;
      if (end < last) {
        const size_t next =
            dialect_.separator == ' ' ? last + 1 : text_.find_first_not_of(' ', last + 1);
        stray_quote_ |= next < text_.size() && text_[next] != dialect_.separator &&
                        std::string_view("\r\n\t").find(text_[next]) == kNone;
      }
      for (; end < last; ++line_ends) end = text_.find(dialect_.line_end, end + 1);
    }
    next_quote_ = text_.find('"', last + 1);
  }
  if (end == kNone) return std::nullopt;
  quoted_line_ends_ += line_ends;
  return end + 1;
}

std::string_view row_content(std::string_view row, char separator) noexcept {
  if (row.ends_with('\n')) row.remove_suffix(1);
  while (row.ends_with('\r')) row.remove_suffix(1);
  return separator == ' ' ? row.substr(0, row.find_last_not_of(" \t") + 1) : row;
}

size_t comment_mark(std::string_view row) noexcept {
  if (row.starts_with("//")) return 2;
  // A lone "#" before a separator is the name of a column.
  return row.starts_with('#') && row.find_first_of(",;|", 1) != 1 ? 1 : 0;
}

size_t end_of_fields(std::string_view row, size_t count, char separator) noexcept {
  size_t end = end_of_field(row, 0, separator);
  for (; count > 1 && end < row.size(); --count) end = end_of_field(row, end + 1, separator);
  return end;
}

std::string field_value(std::string_view field) {
  field = trimmed(field);
  if (!is_quoted(field)) return std::string(field);
  std::string value;
  for (size_t i = 1; i + 1 < field.size(); i += field[i] == '"' ? 2 : 1) value += field[i];
  return value;
}

void split_row_into(std::vector<std::string>& fields, std::string_view row, char separator,
                    size_t most) {
  size_t count = 0;
  for (size_t start = 0; start <= row.size() && count < most; ++count) {
    const size_t end = end_of_field(row, start, separator);
    const std::string_view field = trimmed(row.substr(start, end - start));
    if (count == fields.size()) fields.emplace_back();
    is_quoted(field) ? fields[count].assign(field_value(field)) : fields[count].assign(field);
    start = end + 1;
  }
  fields.resize(count);
}

std::vector<std::string> split_row(std::string_view row, char separator, size_t most) {
  std::vector<std::string> fields;
  split_row_into(fields, row, separator, most);
  return fields;
}

std::string quoted(std::string_view value, char separator) {
  if (value.find_first_of(separator == ' ' ? "\"\r\n\t" : "\"\r\n") == kNone &&
      value.find(separator) == kNone) {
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

/// Fields are a few bytes long, so a search for each costs more than one pass for all. Returns
/// false if the row has a quote.
bool FieldFinder::find_unquoted(std::string_view row, Fields& fields) const noexcept {
  size_t count = 0;
  size_t start = 0;
  const auto end_field = [&](size_t end) {
    if (count == x_) fields.x = {row.begin() + start, row.begin() + end};
    if (count == y_) fields.y = {row.begin() + start, row.begin() + end};
    ++count;
    start = end + 1;
  };
  for (size_t at = 0; at < row.size(); at += kBlock) {
    const size_t left = row.size() - at;
    const uint64_t in_row = left < kBlock ? (uint64_t{1} << left) - 1 : UINT64_MAX;
    if ((byte_mask(&row[at], '"') & in_row) != 0) return false;
    for (uint64_t bits = byte_mask(&row[at], separator_) & in_row; bits != 0; bits &= bits - 1) {
      end_field(at + std::countr_zero(bits));
    }
  }
  end_field(row.size());
  fields.count = count;
  return true;
}

FieldFinder::Fields FieldFinder::operator()(std::string_view row) const noexcept {
  Fields fields;
  const bool may_read_on = text_.end() - row.end() >= static_cast<ptrdiff_t>(kBlock);
  if (separator_ != ' ' && may_read_on && find_unquoted(row, fields)) return fields;
  fields = {};
  size_t start = 0;
  for (; fields.count <= std::max(x_, y_) && start <= row.size(); ++fields.count) {
    const size_t end = end_of_field(row, start, separator_);
    if (fields.count == x_) fields.x = row.substr(start, end - start);
    if (fields.count == y_) fields.y = row.substr(start, end - start);
    start = end + 1;
  }
  if (start <= row.size()) fields.count += count_fields(row, start, separator_);
  return fields;
}

}  // namespace pinpoly::csv
