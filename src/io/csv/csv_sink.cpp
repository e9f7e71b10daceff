#include "io/csv/csv_sink.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

std::string cell(const Column& column, size_t polygon, Dialect dialect, bool formula_guard) {
  std::string text = column.text(polygon);
  if (!column.is_text() && dialect.decimal_comma) std::ranges::replace(text, '.', ',');
  if (column.is_text() && formula_guard) text = guarded(std::move(text));
  return quoted(text, dialect.separator);
}

}  // namespace

CsvSink::CsvSink(const CsvSource& source, const std::vector<Column>& columns, bool formula_guard,
                 OutputFile& file)
    : source_(&source) {
  const Header& header = source.header();
  const Dialect dialect = header.dialect;
  const std::string_view old_names = row_content(header.text);
  std::string names(old_names);
  for (const Column& column : columns) {
    const auto taken = [&](const auto& name) {
      return lower_case(name) == lower_case(column.name);
    };
    if (std::ranges::any_of(header.names, taken)) {
      throw Error(
          "{}: it already has a column '{}'\n  Give the new columns other names with --prefix, as "
          "in --prefix zone_.",
          source.info().name, column.name);
    }
    names += dialect.separator;
    names += quoted(formula_guard ? guarded(column.name) : column.name, dialect.separator);
  }
  file.append(bytes_of(names + header.text.substr(old_names.size())));

  cells_.assign(columns.size(), dialect.separator);
  cell_starts_.push_back(cells_.size());
  for (size_t polygon = 0; polygon < columns.front().size(); ++polygon) {
    for (const Column& column : columns) {
      cells_ += dialect.separator;
      cells_ += cell(column, polygon, dialect, formula_guard);
    }
    cell_starts_.push_back(cells_.size());
  }
}

size_t CsvSink::end_of_named_fields(const Rows& rows, size_t i) const {
  const Header& header = source_->header();
  const char separator = header.dialect.separator;
  const std::string_view row = row_content(rows.row(i));
  size_t end = end_of_field(row, 0, separator);
  for (size_t n = 1; n < header.names.size(); ++n) end = end_of_field(row, end + 1, separator);
  // Spare separators are harmless. Spare values mean that the columns may have slipped.
  if (row.find_first_not_of(separator, end) != std::string_view::npos) {
    throw Error(
        "{}, line {}: the row has {} fields, and the header {}\n  Its coordinates may be in the "
        "wrong columns. Quote any value that holds the separator, or name the extra columns.",
        source_->info().name, with_commas(rows.line_of(i, header.dialect)), rows.rows[i].fields,
        header.names.size());
  }
  return end;
}

void CsvSink::encode(Chunk& chunk, std::span<const int32_t> ids) const {
  const auto& rows = static_cast<const Rows&>(chunk);
  const size_t width = source_->header().names.size();
  const auto missing = [&](Rows::Row row) {
    return row.fields == 0 ? 0 : width - std::min<size_t>(row.fields, width);
  };
  size_t size = rows.text.size();
  for (const int32_t id : ids) size += cells(id).size();
  for (const Rows::Row row : rows.rows) size += missing(row);
  chunk.output.resize(size);

  char* out = reinterpret_cast<char*>(chunk.output.data());
  const auto put = [&](std::string_view text) { out = std::ranges::copy(text, out).out; };
  auto id = ids.begin();
  for (size_t i = 0; i < rows.rows.size(); ++i) {
    const std::string_view row = rows.row(i);
    const size_t fields = rows.rows[i].fields;
    const size_t end = fields > width ? end_of_named_fields(rows, i) : row_content(row).size();
    put(row.substr(0, end));
    out = std::fill_n(out, missing(rows.rows[i]), source_->header().dialect.separator);
    if (fields > 0) put(cells(*id++));
    put(row.substr(end));
  }
}

}  // namespace pinpoly::csv
