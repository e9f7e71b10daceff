#include "io/csv/sample.hpp"

#include <algorithm>
#include <map>
#include <span>
#include <tuple>

#include "io/points/parse.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

constexpr size_t kSampleRows = 400;
constexpr size_t kMostTitleRows = 100;

std::vector<SampleRow> divide(std::string_view text, Dialect dialect, Encoding encoding) {
  std::vector<SampleRow> rows;
  RowFinder finder(text, dialect);
  for (size_t start = 0, end = 0; start < text.size() && rows.size() < kSampleRows; start = end) {
    end = finder.end_of_row(start).value_or(text.size());
    std::string_view row = row_content(text.substr(start, end - start), dialect.separator);
    if (trimmed(row).empty()) continue;
    const size_t mark = comment_mark(row);
    row.remove_prefix(mark);
    const auto decoded =
        encoding == Encoding::windows1252 ? recode(row, encoding, Encoding::utf8) : std::nullopt;
    rows.push_back({start, end, mark > 0,
                    split_row(decoded ? *decoded : row, dialect.separator, kMaxColumns + 1)});
  }
  return rows;
}

size_t count(const SampleRow& row, Content content) {
  return std::ranges::count(row.fields, content, content_of);
}

bool has_point(const SampleRow& row) {
  return count(row, Content::geometries) + count(row, Content::pairs) > 0;
}

size_t usual_width(std::span<const SampleRow> rows) {
  std::map<size_t, size_t> counts;
  size_t width = 0;
  for (const SampleRow& row : rows) {
    const size_t fields = row.fields.size();
    if (!row.comment && ++counts[fields] >= counts[width]) width = fields;
  }
  return width;
}

/// Counts the characters in fields that parse as numbers or points. The right separator has most.
size_t readable_text(const Sample& sample) {
  size_t size = 0;
  for (const SampleRow& row : sample.rows) {
    // A wrong separator can also turn a row into a single number or pair.
    if (row.comment || (row.fields.size() < 2 && count(row, Content::geometries) == 0)) continue;
    for (const std::string& field : row.fields)
      size += content_of(field) != Content::other ? field.size() : 0;
  }
  return size;
}

enum class Evidence : uint8_t { none, names, names_and_numbers };

/// Takes as the header the last row with coordinate names before a row with numbers in those
/// columns. Earlier rows are titles.
Evidence find_named_header(Sample& sample, const ColumnChoice& choice) {
  std::vector<CoordColumns> readings;
  for (size_t i = 0; i < sample.rows.size(); ++i) {
    const SampleRow& row = sample.rows[i];
    const auto numeric = [&](size_t c) {
      return c < row.fields.size() && content_of(row.fields[c]) == Content::numbers;
    };
    if (sample.header && !row.comment && std::ranges::any_of(readings, [&](const CoordColumns& r) {
          return numeric(r.x) && numeric(r.y);
        })) {
      // A comment is a header only if it fits the rows.
      const SampleRow& header = sample.rows[*sample.header];
      if (!header.comment || header.fields.size() == usual_width(sample.rows))
        return Evidence::names_and_numbers;
      sample.header.reset();
      return Evidence::none;
    }
    if (i >= kMostTitleRows || row.fields.size() < 2) continue;
    if (row.comment && sample.header && !sample.rows[*sample.header].comment) continue;
    if (auto named = coords_by_name(row.fields, choice); !named.empty()) {
      readings = std::move(named);
      sample.header = i;
    }
  }
  return sample.header ? Evidence::names : Evidence::none;
}

/// Throws if the columns that the header names hold coordinates only in a form that is not read.
void refuse_known_forms(const std::string& file, const Sample& sample, const ColumnChoice& choice) {
  const std::vector<std::string>& names = sample.rows[sample.header.value()].fields;
  const auto data = std::span(sample.rows).subspan(sample.header.value() + 1);
  const auto has_geometry = [](const SampleRow& row) {
    return count(row, Content::geometries) > 0;
  };
  if (data.empty() || !choice.geometry.empty() ||
      (choice.empty() && std::ranges::any_of(data, has_geometry)))
    return;
  const std::vector<std::string>& row = data.front().fields;
  // Another column may hold the same points as a pair.
  const auto is_pair = [](const std::string& field) {
    return content_of(field) == Content::pairs && explain_unusable(field) == nullptr;
  };
  if (choice.empty() && std::ranges::any_of(row, is_pair)) return;
  for (const CoordColumns& coords : coords_by_name(names, choice)) {
    for (const size_t column : {coords.x, coords.y}) {
      if (const char* cause = column < row.size() ? explain_unusable(row[column]) : nullptr)
        throw Error("{}: the columns '{}' and '{}' hold values such as {}\n  They are {}", file,
                    names[coords.x], names[coords.y], row[column], cause);
    }
  }
}

/// Without coordinate names, the header is the fullest row of text above the first row of data.
void find_unnamed_header(Sample& sample) {
  const auto& rows = sample.rows;
  const size_t width = usual_width(rows);
  const bool points = std::ranges::any_of(rows, has_point);
  const auto is_data = [&](const SampleRow& row) {
    return !row.comment &&
           (points ? has_point(row)
                   : row.fields.size() == width && count(row, Content::numbers) >= 2);
  };
  size_t& first = sample.first_data;
  first = std::ranges::find_if(rows, is_data) - rows.begin();
  size_t fullest = (width + 1) / 2;
  sample.header.reset();
  for (size_t i = 0; i < first; ++i) {
    const size_t filled = rows[i].fields.size() - std::ranges::count(rows[i].fields, "");
    if (rows[i].comment || filled < fullest || (!points && count(rows[i], Content::numbers) >= 2))
      continue;
    fullest = filled;
    sample.header = i;
    if (first == rows.size()) break;
  }
  while (first > 0 && rows[first - 1].fields.size() > 1 &&
         count(rows[first - 1], Content::numbers) > 0)
    --first;
}

}  // namespace

Content content_of(std::string_view field) noexcept {
  if (!std::isnan(parse_number(field, false))) return Content::numbers;
  if (!field.ends_with(',') && !std::isnan(parse_number(field, true))) return Content::numbers;
  if (usable(parse_geometry_text(field))) return Content::geometries;
  const Point pair = parse_pair(field);
  const bool degrees = std::abs(pair.x) <= 360 && std::abs(pair.y) <= 360;
  return degrees && field.find('.') != std::string_view::npos ? Content::pairs : Content::other;
}

Sample take_sample(const std::string& file, std::string_view text, char line_end, Encoding encoding,
                   const TextOptions& options, const ColumnChoice& choice) {
  Sample best;
  std::optional<Sample> named;
  std::optional<std::tuple<bool, size_t, Evidence, size_t>> best_score;
  Evidence best_evidence = Evidence::none;
  for (const char separator : options.separator ? std::string(1, *options.separator) : ",;\t| ") {
    Sample sample{separator, divide(text, {separator, line_end}, encoding)};
    const Evidence evidence = find_named_header(sample, choice);
    if (evidence == Evidence::names && !named) named = sample;
    const size_t width = usual_width(sample.rows);
    const size_t readable = readable_text(sample);
    // Any text has spaces, so a space wins only by the numbers that it separates, not by width.
    const std::tuple score{evidence == Evidence::names_and_numbers, readable, evidence,
                           separator == ' ' || readable > 0 ? 0 : width};
    if (best_score && score <= *best_score) continue;
    best = std::move(sample);
    best_score = score;
    best_evidence = evidence;
  }
  if (best.rows.empty()) throw Error("{}: it is empty", file);

  if (named && best_evidence != Evidence::names_and_numbers && options.header != false)
    refuse_known_forms(file, *named, choice);

  if (options.header) {
    best.header = *options.header ? std::optional<size_t>(0) : std::nullopt;
  } else if (best_evidence == Evidence::none ||
             (best_evidence == Evidence::names && std::ranges::any_of(best.rows, has_point))) {
    find_unnamed_header(best);
  }
  if (best.header) best.first_data = *best.header + 1;
  best.width = best.header ? best.rows[*best.header].fields.size()
                           : usual_width(std::span(best.rows).subspan(best.first_data));
  if (best.width > kMaxColumns) {
    throw Error("{}: it has more than {} columns\n  Check its line ends, and --delimiter.", file,
                with_commas(kMaxColumns));
  }
  return best;
}

std::vector<std::string_view> values(const Sample& sample, size_t column) {
  std::vector<std::string_view> found;
  for (const SampleRow& row : std::span(sample.rows).subspan(sample.first_data)) {
    if (!row.comment)
      found.push_back(column < row.fields.size() ? row.fields[column] : std::string_view());
  }
  return found;
}

}  // namespace pinpoly::csv
