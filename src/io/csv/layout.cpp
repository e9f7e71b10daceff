#include "io/csv/layout.hpp"

#include <algorithm>

#include "io/csv/lookalikes.hpp"
#include "io/points/parse.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// A CR that no LF follows ends the lines of an old Mac file.
std::string newline_of(std::string_view text) {
  const size_t first = text.find_first_of("\r\n");
  if (first == std::string_view::npos || text[first] == '\n') return "\n";
  const size_t after = text.find_first_not_of('\r', first);
  return after != std::string_view::npos && text[after] == '\n' ? "\r\n" : "\r";
}

/// A column that is empty so far may yet hold numbers.
Content column_content(const std::vector<std::string_view>& fields) {
  const auto count = [&](Content content) {
    return std::ranges::count(fields, content, content_of);
  };
  const auto filled = std::ssize(fields) - std::ranges::count(fields, "");
  if (count(Content::geometries) > 0) return Content::geometries;
  if (2 * count(Content::pairs) > filled) return Content::pairs;
  return filled == 0 || count(Content::numbers) > 0 ? Content::numbers : Content::other;
}

std::vector<Point> sample_points(const Sample& sample, const Layout& layout) {
  const auto xs = values(sample, layout.coords.x);
  const auto ys = values(sample, layout.coords.y);
  std::vector<Point> points(xs.size());
  for (size_t i = 0; i < xs.size(); ++i) points[i] = layout.point(xs[i], ys[i]);
  return points;
}

bool has_decimal_commas(const std::string& file, const Sample& sample, const CoordColumns& coords) {
  size_t commas = 0;
  size_t points = 0;
  std::string_view doubtful;
  for (const size_t column : {coords.x, coords.y}) {
    for (const std::string_view field : values(sample, column)) {
      const bool with_point = !std::isnan(parse_number(field, false));
      const bool with_comma = !std::isnan(parse_number(field, true));
      points += with_point && !with_comma ? 1 : 0;
      if (!with_comma || with_point) continue;
      // A comma before exactly three digits may group thousands, though not in degrees.
      const size_t comma = field.find(',');
      if (!coords.geographic && field.size() - comma == 4 &&
          comma <= (field.starts_with('-') ? 4U : 3U)) {
        doubtful = field;
      } else {
        ++commas;
      }
    }
  }
  if (commas + points == 0 && !doubtful.empty()) {
    throw Error(
        "{}: in '{}' the comma may be a decimal mark or group thousands\n  Use --decimal comma, or "
        "save the numbers without grouping.",
        file, doubtful);
  }
  return commas > points;
}

/// Drops candidates that only repeat the X and Y columns: exports often add them as WKT or a pair.
void drop_duplicates(const Sample& sample, Layout layout, std::vector<CoordColumns>& readings) {
  if (readings.front().content != Content::numbers) return;
  layout.coords = readings.front();
  const std::vector<Point> numbers = sample_points(sample, layout);
  std::erase_if(readings, [&](const CoordColumns& coords) {
    layout.coords = coords;
    const auto same = [](Point a, Point b) {
      return usable(a) == usable(b) && !(std::abs(a.x - b.x) + std::abs(a.y - b.y) > 1e-4);
    };
    return coords.content != Content::numbers &&
           std::ranges::equal(numbers, sample_points(sample, layout), same);
  });
}

/// Without a header, X and Y are the first two adjacent numeric columns, as in XYZ files.
CoordColumns by_position(const std::string& file, const Sample& sample, const Layout& layout,
                         Warnings& warnings) {
  const auto numeric = [&](size_t c) { return layout.columns[c].content == Content::numbers; };
  size_t count = 0;
  for (size_t c = 0; c < sample.width; ++c) count += numeric(c) ? 1 : 0;
  size_t x = 0;
  while (x + 2 < sample.width && !(numeric(x) && numeric(x + 1))) ++x;
  const auto all = [&](size_t c, auto holds) {
    return std::ranges::all_of(values(sample, c), [&](std::string_view field) {
      const double plain = parse_number(field, false);
      return holds(std::isnan(plain) ? parse_number(field, true) : plain);
    });
  };
  const auto whole = [](double value) { return !(value > std::floor(value)); };
  const auto degrees = [](double value) { return !(std::abs(value) > 180); };
  const std::string lower = lower_case(file);
  const bool xyz =
      x == 0 && (sample.separator == ' ' || lower.find(".xyz") != std::string_view::npos);

  const char* doubt = nullptr;
  if (count < 2 || !numeric(x) || !numeric(x + 1)) {
    doubt = "no two columns side by side hold numbers";
  } else if (count > 2 && all(x, whole) && !all(x + 1, whole) &&
             !all(x + 2 < sample.width ? x + 2 : x, whole)) {
    doubt = "its first number may be an id";
  } else if (!xyz && count > 3) {
    doubt = "several columns could hold the points";
  } else if ((!xyz || count == 2) && all(x, degrees) && all(x + 1, degrees) &&
             lower.find(".xyz") == std::string_view::npos) {
    doubt = "latitude may come first or second";
  }
  if (doubt != nullptr) {
    throw Error(
        "{}: it has no header, and {}\n  Name the columns by number, as in --x {} --y {}, and "
        "their CRS with --points-crs.",
        file, doubt, x + 1, x + 2);
  }
  if (!xyz)
    warnings.add(
        "{}: it has no header, so column {} is taken as x and {} as y\n  Confirm or correct this "
        "with --x and --y.",
        file, x + 1, x + 2);
  return {.x = x, .y = x + 1};
}

/// People write "latitude, longitude", and programs write "[longitude, latitude]".
void check_pair_order(const std::string& file, const Sample& sample, const Layout& layout) {
  for (const std::string_view field : values(sample, layout.coords.x)) {
    if (!field.starts_with('[') && !(std::abs(parse_pair(field).x) > 90)) continue;
    throw Error(
        "{}: in '{}' the longitude may come first\n  Use --pair-order lon-lat or --pair-order "
        "lat-lon.",
        file, field);
  }
}

}  // namespace

Point Layout::point(std::string_view x, std::string_view y) const noexcept {
  if (coords.content == Content::numbers) {
    return {parse_number(x, dialect.decimal_comma), parse_number(y, dialect.decimal_comma)};
  }
  if (coords.content == Content::geometries)
    return srid_in(x) == srid ? parse_geometry_text(x) : kNoPoint;
  const Point pair = parse_pair(x);
  return coords.order == PairOrder::lon_lat ? pair : Point{pair.y, pair.x};
}

Sample find_layout(const std::string& file, std::string_view start, bool complete,
                   const TextOptions& options, const ColumnChoice& choice, Layout& layout) {
  // NUL bytes mean a binary file, but database exports may have a stray one in a value.
  if (start.substr(0, 16).find('\0') != std::string_view::npos ||
      std::ranges::count(start.substr(0, 4096), '\0') > 4) {
    throw Error(
        "{}: it is in no format that pinpoly reads points from\n  Those are LAS, LAZ, delimited "
        "text, Parquet, Arrow and GDAL's vector formats.",
        file);
  }
  layout.newline = newline_of(start);
  const char line_end = layout.dialect.line_end = layout.newline.back();
  if (!complete) start = start.substr(0, start.rfind(line_end) + 1);
  if (!complete && start.empty())
    throw Error("{}: its first line does not end\n  It may not be a table.", file);
  layout.encoding =
      options.encoding.value_or(is_utf8(start) ? Encoding::utf8 : Encoding::windows1252);
  layout.encoding_known = options.encoding || !is_ascii(start);

  size_t skipped = start.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  for (size_t line = 0; line < options.skip_lines && skipped < start.size(); ++line) {
    skipped = std::min(start.find(line_end, skipped), start.size() - 1) + 1;
  }
  refuse_lookalike(file, start.substr(skipped));
  Sample sample =
      take_sample(file, start.substr(skipped), line_end, layout.encoding, options, choice);
  layout.dialect.separator = sample.separator;
  const size_t top = sample.header.value_or(std::min(sample.first_data, sample.rows.size() - 1));
  const SampleRow& row = sample.rows[top];
  layout.above = start.substr(0, skipped + row.start);
  if (sample.header) {
    layout.header = start.substr(skipped + row.start, row.end - row.start);
    RowFinder finder(layout.header, layout.dialect);
    if (!finder.end_of_row(0) && finder.within_quotes()) {
      throw Error("{}: the header row does not end\n  Look for a quote that is never closed.",
                  file);
    }
  }
  for (size_t c = 0; c < sample.width; ++c) {
    layout.columns.push_back({sample.header ? row.fields[c] : fmt::format("field_{}", c + 1),
                              column_content(values(sample, c))});
  }
  return sample;
}

void find_points(const std::string& file, const Sample& sample, const TextOptions& options,
                 const ColumnChoice& choice, Layout& layout, Warnings& warnings) {
  const auto holds_points = [](const TableColumn& c) {
    return c.content == Content::geometries || c.content == Content::pairs;
  };
  std::vector<CoordColumns> readings =
      sample.header || !choice.empty() || std::ranges::any_of(layout.columns, holds_points)
          ? possible_coords(file, layout.columns, choice)
          : std::vector{by_position(file, sample, layout, warnings)};
  if (readings.front().content == Content::numbers) {
    layout.dialect.decimal_comma = options.decimal_comma
                                       ? *options.decimal_comma
                                       : has_decimal_commas(file, sample, readings.front());
  }
  drop_duplicates(sample, layout, readings);
  const CoordColumns coords = layout.coords = only_coords(file, layout.columns, readings);
  if (coords.content == Content::pairs && !coords.order) check_pair_order(file, sample, layout);
  if (coords.content == Content::geometries) {
    const auto fields = values(sample, coords.x);
    const auto first = std::ranges::find(fields, Content::geometries, content_of);
    if (first != fields.end()) layout.srid = srid_in(*first);
  }
  if (coords.geographic || layout.srid > 0)
    layout.crs = fmt::format("EPSG:{}", layout.srid > 0 ? layout.srid : 4326);
}

}  // namespace pinpoly::csv
