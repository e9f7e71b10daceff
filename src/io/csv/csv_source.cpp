#include "io/csv/csv_source.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

/// The header must end within this, and the rows in it are the sample for every guess.
constexpr size_t kOpeningBytes = size_t{1} << 20;
/// A chunk's text stays about this small, to remain in cache between its steps.
constexpr size_t kChunkBytes = size_t{2} << 20;

}  // namespace

uint64_t Rows::line_of(size_t i, Dialect dialect) const noexcept {
  const size_t start = i == 0 ? 0 : rows[i - 1].end;
  return first_line + std::ranges::count(text_of(text).substr(0, start), dialect.line_end);
}

Opening::Opening(const std::string& path) : input(path), rows(kOpeningBytes) {
  rows.resize(input.read(rows));
  header = read_header(input.name(), text_of(rows), rows.size() < kOpeningBytes);
  rows.erase(rows.begin(), rows.begin() + std::ssize(header.text));
}

CsvSource::CsvSource(Opening opening, const ColumnChoice& choice)
    : input_(std::move(opening.input)),
      header_(std::move(opening.header)),
      columns_(find_coordinates(input_.name(), header_, choice)),
      held_(std::move(opening.rows)),
      line_(header_.lines + 1) {
  header_.dialect.decimal_comma = has_decimal_commas(text_of(held_), header_.dialect, columns_);
  const uint64_t lines = std::ranges::count(held_, header_.dialect.line_end) + 1;
  row_bytes_ = held_.size() / lines + 1;
  info_ = {.name = input_.name(),
           .crs = columns_.geographic ? "EPSG:4326" : "",
           .bytes_per_record = 2 * row_bytes_ + 32};
  if (const auto size = input_.size()) {
    const double share = static_cast<double>(input_.position()) / static_cast<double>(*size);
    info_.points = static_cast<uint64_t>(static_cast<double>(lines) / std::min(share, 1.0));
  }
}

size_t CsvSource::plan(ChunkPlan plan) {
  most_rows_ = std::min(plan.points, kChunkBytes / row_bytes_ * 5 / 4 + 1);
  return most_rows_;
}

bool CsvSource::claim(Chunk& chunk) {
  auto& rows = static_cast<Rows&>(chunk);
  rows.text.clear();
  rows.first_line = line_;
  // Aim below the row limit, so that little but the last, partial row is handed back.
  size_t goal = std::min(most_rows_ * row_bytes_ * 7 / 8 + row_bytes_, kChunkBytes);
  size_t used = 0;
  for (bool at_end = false; used == 0 && !at_end; goal *= 2) {
    if (rows.text.size() > kMaxRowBytes) {
      throw Error(
          "{}, line {}: the row is longer than {} MiB\n  Look for a quote that is never closed.",
          info_.name, with_commas(line_), kMaxRowBytes >> 20);
    }
    const size_t held = std::min(goal - rows.text.size(), held_.size() - held_start_);
    append_bytes(rows.text, ByteView(held_).subspan(held_start_, held));
    held_start_ += held;
    const size_t have = rows.text.size();
    rows.text.resize(goal);
    rows.text.resize(have + input_.read(std::span(rows.text).subspan(have)));
    at_end = rows.text.size() < goal;
    used = find_rows(rows, at_end);
  }

  const ByteView rest = ByteView(rows.text).subspan(used);
  if (held_start_ < held_.size()) {
    held_start_ -= rest.size();  // All of this chunk came from there.
  } else {
    held_.assign(rest.begin(), rest.end());
    held_start_ = 0;
  }
  rows.text.resize(used);
  if (const auto size = input_.size()) {
    rows.progress = static_cast<double>(input_.position()) / static_cast<double>(*size);
  }
  return used > 0;
}

size_t CsvSource::find_rows(Rows& chunk, bool at_end) {
  RowFinder finder(text_of(chunk.text), header_.dialect);
  chunk.rows.clear();
  size_t used = 0;
  while (used < chunk.text.size() && chunk.rows.size() < most_rows_) {
    const std::optional<size_t> end = finder.end_of_row(used);
    if (!end && !at_end) break;
    if (finder.within_quotes()) {
      throw Error(
          "{}, line {}: a quote is never closed\n  The file may be cut short. Close the quote, or "
          "remove it.",
          info_.name, with_commas(line_ + chunk.rows.size() + finder.quoted_line_ends()));
    }
    used = end.value_or(chunk.text.size());
    chunk.rows.push_back({static_cast<uint32_t>(used), 0});
  }
  line_ += chunk.rows.size() + finder.quoted_line_ends();
  return used;
}

void CsvSource::decode(Chunk& chunk, void* points) const {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  auto& rows = static_cast<Rows&>(chunk);
  const Dialect dialect = header_.dialect;
  const size_t last_column = std::max(columns_.x, columns_.y);
  rows.points = rows.unusable = 0;
  for (size_t i = 0; i < rows.rows.size(); ++i) {
    const std::string_view row = row_content(rows.row(i));
    if (row.empty()) continue;
    Point point{kNan, kNan};
    size_t column = 0;
    size_t start = 0;
    for (; column <= last_column && start <= row.size(); ++column) {
      const size_t end = end_of_field(row, start, dialect.separator);
      if (column == columns_.x || column == columns_.y) {
        (column == columns_.x ? point.x : point.y) =
            parse_number(row.substr(start, end - start), dialect.decimal_comma);
      }
      start = end + 1;
    }
    if (start <= row.size()) column += count_fields(row, start, dialect.separator);
    rows.rows[i].fields = static_cast<uint32_t>(column);

    if (std::isnan(point.x) || std::isnan(point.y)) {
      if (rows.unusable++ == 0) rows.first_unusable_line = rows.line_of(i, dialect);
      point = {kNan, kNan};
    }
    static_cast<Point*>(points)[rows.points++] = point;
  }
}

}  // namespace pinpoly::csv
