// Finds the separator, the header and the first row of data in the start of a table.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/csv/dialect.hpp"
#include "io/csv/encoding.hpp"

namespace pinpoly::csv {

constexpr size_t kMaxColumns = 20'000;

struct SampleRow {
  size_t start;  ///< Into the text.
  size_t end;
  bool comment;
  std::vector<std::string> fields;  ///< As UTF-8, without a comment's mark.
};

/// The first rows that are not blank, as one separator divides them.
struct Sample {
  char separator = ',';
  std::vector<SampleRow> rows;
  std::optional<size_t> header;
  size_t first_data = 0;
  /// The header's fields, or the most usual number.
  size_t width = 0;
};

/// `text` holds whole lines. `encoding` is that of its bytes.
Sample take_sample(const std::string& file, std::string_view text, char line_end, Encoding encoding,
                   const TextOptions& options, const ColumnChoice& choice);

/// A column's values in the rows of data.
std::vector<std::string_view> values(const Sample& sample, size_t column);

Content content_of(std::string_view field) noexcept;

}  // namespace pinpoly::csv
