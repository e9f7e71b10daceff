// The rules by which delimited text divides into rows and fields.
//
// A quote opens a quoted field only at the field's start; elsewhere it is an ordinary character.
// Within a quoted field two quotes mean one, and separators and line breaks are text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pinpoly::csv {

struct Dialect {
  /// A space stands for any run of spaces and tabs.
  char separator = ',';
  /// '\n', which covers CRLF, or '\r' in a file that has no other line end.
  char line_end = '\n';
  /// Numbers are written as 1,5.
  bool decimal_comma = false;
};

/// Finds where rows end in a buffer that starts with a row.
class RowFinder {
 public:
  RowFinder(std::string_view text, Dialect dialect) noexcept;

  /// Returns the offset after the line end that closes the row at `start`, or nothing if the
  /// text runs out first. Rows must be asked for in order.
  std::optional<size_t> end_of_row(size_t start) noexcept;
  /// Whether the last call ran out within a quoted field.
  bool within_quotes() const noexcept { return within_quotes_; }
  /// Whether the last row has a quoted field that spans lines and has text after its closing quote.
  bool has_stray_quote() const noexcept { return stray_quote_; }
  /// The line ends within the quoted fields of the rows found so far.
  size_t quoted_line_ends() const noexcept { return quoted_line_ends_; }

 private:
  std::string_view text_;
  Dialect dialect_;
  size_t next_quote_;
  size_t quoted_line_ends_ = 0;
  bool within_quotes_ = false;
  bool stray_quote_ = false;
};

/// The row without its line end, and without trailing blanks if the separator is a space.
std::string_view row_content(std::string_view row, char separator) noexcept;

/// The length of the "#" or "//" that starts a comment, or 0.
size_t comment_mark(std::string_view row) noexcept;

/// The offset after the first `count` fields, or the row's size.
size_t end_of_fields(std::string_view row, size_t count, char separator) noexcept;

/// The fields' values, without their quotes or the spaces around them.
std::vector<std::string> split_row(std::string_view row, char separator, size_t most = SIZE_MAX);
/// The same into a list whose strings keep their memory from row to row.
void split_row_into(std::vector<std::string>& fields, std::string_view row, char separator,
                    size_t most = SIZE_MAX);
/// The value of one field, unquoted and trimmed likewise.
std::string field_value(std::string_view field);

/// Quotes a value if it needs it.
std::string quoted(std::string_view value, char separator);

/// Puts an apostrophe before text that a spreadsheet would run as a formula.
std::string guarded(std::string text);

/// Extracts fields `x` and `y` from each row of a text, and counts the row's fields.
class FieldFinder {
 public:
  struct Fields {
    std::string_view x;  ///< Empty if the row is too short.
    std::string_view y;
    size_t count = 0;
  };

  FieldFinder(std::string_view text, char separator, size_t x, size_t y) noexcept
      : text_(text), separator_(separator), x_(x), y_(y) {}

  /// `row` must be a view into the constructor's `text`.
  Fields operator()(std::string_view row) const noexcept;

 private:
  bool find_unquoted(std::string_view row, Fields& fields) const noexcept;

  std::string_view text_;
  char separator_;
  size_t x_;
  size_t y_;
};

}  // namespace pinpoly::csv
