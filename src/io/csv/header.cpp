#include "io/csv/header.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <optional>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly::csv {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr size_t kSampleRows = 200;

void require_text(const std::string& file, std::string_view start) {
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF")) {
    throw Error("{}: it is UTF-16 text\n  Save it as UTF-8.", file);
  }
  if (start.substr(0, 4096).find('\0') != std::string_view::npos) {
    throw Error(
        "{}: it is neither LAS, LAZ nor delimited text\n  pinpoly reads points from those formats.",
        file);
  }
}

/// The first rows that are not blank.
std::vector<std::string_view> sample_rows(std::string_view text, Dialect dialect) {
  std::vector<std::string_view> rows;
  RowFinder finder(text, dialect);
  for (size_t start = 0; start < text.size() && rows.size() < kSampleRows;) {
    const size_t end = finder.end_of_row(start).value_or(text.size());
    const std::string_view row = row_content(text.substr(start, end - start));
    if (!row.empty()) rows.push_back(row);
    start = end;
  }
  return rows;
}

/// The separator under which most rows have as many fields as the header, and then the most
/// fields.
char find_separator(std::string_view text, char line_end) {
  char best = ',';
  std::pair<size_t, size_t> best_score;
  for (const char separator : {',', ';', '\t', '|'}) {
    const auto rows = sample_rows(text, {separator, line_end});
    const size_t fields = rows.empty() ? 0 : count_fields(rows.front(), 0, separator);
    if (fields < 2) continue;
    const auto fits = [&](std::string_view row) {
      return count_fields(row, 0, separator) == fields;
    };
    const std::pair<size_t, size_t> score{std::ranges::count_if(rows, fits), fields};
    if (score > best_score) {
      best_score = score;
      best = separator;
    }
  }
  return best;
}

/// "pickupLongitude" gives "pickup" and "longitude".
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char c : name) {
    if (std::isalpha(c) != 0) {
      const bool hump = std::isupper(c) != 0 && std::islower(previous) != 0;
      if (hump || std::isalpha(previous) == 0) words.emplace_back();
      words.back() += static_cast<char>(std::tolower(c));
    }
    previous = c;
  }
  return words;
}

enum class Axis : uint8_t { none, x, y, longitude, latitude };

Axis axis_named(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, Axis>, 12> kWords{
      {{"longitude", Axis::longitude},
       {"lon", Axis::longitude},
       {"lng", Axis::longitude},
       {"long", Axis::longitude},
       {"latitude", Axis::latitude},
       {"lat", Axis::latitude},
       {"x", Axis::x},
       {"easting", Axis::x},
       {"xcoord", Axis::x},
       {"y", Axis::y},
       {"northing", Axis::y},
       {"ycoord", Axis::y}}};
  const auto words = words_of(name);
  for (const auto& [word, axis] : kWords) {
    if (std::ranges::find(words, word) != words.end()) return axis;
  }
  return Axis::none;
}

size_t chosen_column(const std::string& file, const std::vector<std::string>& names,
                     const std::string& choice, std::string_view flag) {
  for (const bool exactly : {true, false}) {
    const auto matches = [&](const std::string& name) {
      return exactly ? name == choice : lower_case(name) == lower_case(choice);
    };
    const auto count = std::ranges::count_if(names, matches);
    if (count == 1) return std::ranges::find_if(names, matches) - names.begin();
    if (count > 1) {
      throw Error("{}: {} columns are named '{}'\n  Give {} the column's number, counted from 1.",
                  file, count, choice, flag);
    }
  }
  size_t number = 0;
  const char* end = choice.data() + choice.size();
  if (std::from_chars(choice.data(), end, number).ptr == end && number >= 1 &&
      number <= names.size()) {
    return number - 1;
  }
  throw Error("{}: {} names no column: '{}'\n  The columns are {}.", file, flag, choice,
              listed(names));
}

size_t usual_column(const std::string& file, const std::vector<std::string>& names, Axis plain,
                    Axis angular, std::string_view flag) {
  std::vector<std::string> candidates;
  size_t found = 0;
  for (size_t i = 0; i < names.size(); ++i) {
    const Axis axis = axis_named(names[i]);
    if (axis != plain && axis != angular) continue;
    candidates.push_back(names[i]);
    found = i;
  }
  if (candidates.empty()) {
    throw Error(
        "{}: no column has a usual name for {}\n  Name the coordinates with --x and --y. The "
        "columns are {}.",
        file, flag.substr(2), listed(names));
  }
  if (candidates.size() > 1) {
    throw Error("{}: several columns could hold {}: {}\n  Choose with --x and --y.", file,
                flag.substr(2), listed(candidates));
  }
  return found;
}

}  // namespace

Header read_header(const std::string& file, std::string_view start, bool complete) {
  require_text(file, start);
  const size_t first = start.find_first_not_of("\r\n", start.starts_with(kByteOrderMark) ? 3 : 0);
  if (first == std::string_view::npos) throw Error("{}: it is empty", file);
  const std::string_view text = start.substr(first);

  Header header;
  // A CR that no LF follows ends the lines of an old Mac file.
  const size_t first_break = text.find_first_of("\r\n");
  const size_t after = text.find_first_not_of('\r', first_break);
  if (first_break != std::string_view::npos &&
      (after == std::string_view::npos || text[after] != '\n')) {
    header.dialect.line_end = '\r';
  }
  header.dialect.separator = find_separator(text, header.dialect.line_end);
  RowFinder finder(text, header.dialect);
  const std::optional<size_t> end = finder.end_of_row(0);
  if (!end && (!complete || finder.within_quotes())) {
    throw Error("{}: the header row does not end\n  Look for a quote that is never closed.", file);
  }
  header.text = start.substr(0, first + end.value_or(text.size()));
  header.lines = std::ranges::count(header.text, header.dialect.line_end);
  header.names =
      split_row(row_content(std::string_view(header.text).substr(first)), header.dialect.separator);
  return header;
}

CoordinateColumns find_coordinates(const std::string& file, const Header& header,
                                   const ColumnChoice& choice) {
  const auto& names = header.names;
  CoordinateColumns columns;
  columns.x = choice.x.empty() ? usual_column(file, names, Axis::x, Axis::longitude, "--x")
                               : chosen_column(file, names, choice.x, "--x");
  columns.y = choice.y.empty() ? usual_column(file, names, Axis::y, Axis::latitude, "--y")
                               : chosen_column(file, names, choice.y, "--y");
  if (columns.x == columns.y) {
    throw Error("{}: x and y are both column '{}'\n  Name two columns with --x and --y.", file,
                names[columns.x]);
  }
  const auto is_number = [](const std::string& name) {
    return !std::isnan(parse_number(name, false)) || !std::isnan(parse_number(name, true));
  };
  if (is_number(names[columns.x]) && is_number(names[columns.y])) {
    throw Error("{}: the first row holds coordinates, not names\n  Add a header row.", file);
  }
  columns.geographic = axis_named(names[columns.x]) == Axis::longitude &&
                       axis_named(names[columns.y]) == Axis::latitude;
  return columns;
}

bool has_decimal_commas(std::string_view rows, Dialect dialect, CoordinateColumns columns) {
  // A comma before exactly three digits may group thousands, so it proves nothing. If no other
  // kind turns up, those rows are reported as unusable, not guessed at.
  size_t commas = 0;
  size_t points = 0;
  for (const std::string_view row : sample_rows(rows, dialect)) {
    const auto fields = split_row(row, dialect.separator);
    for (const size_t column : {columns.x, columns.y}) {
      if (column >= fields.size()) continue;
      const std::string& field = fields[column];
      const bool with_point = !std::isnan(parse_number(field, false));
      const bool with_comma = !std::isnan(parse_number(field, true));
      const size_t comma = field.find(',');
      const bool grouping =
          field.size() - comma == 4 && comma <= (field.starts_with('-') ? 4U : 3U);
      commas += with_comma && !with_point && !grouping ? 1 : 0;
      points += with_point && !with_comma ? 1 : 0;
    }
  }
  return commas > points;
}

}  // namespace pinpoly::csv
