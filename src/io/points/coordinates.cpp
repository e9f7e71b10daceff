#include "io/points/coordinates.hpp"

#include <algorithm>
#include <charconv>
#include <span>

#include "io/points/axis_names.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Columns = std::vector<TableColumn>;

/// Past this many columns that could be x, listing their pairings helps nobody.
constexpr size_t kMostCandidates = 50;

std::vector<std::string> names_of(const Columns& columns) {
  std::vector<std::string> names;
  for (const TableColumn& column : columns) names.push_back(column.name);
  return names;
}

/// The columns that a choice names: exactly, or else in any case, or else by number.
std::vector<size_t> chosen(const Columns& columns, const std::string& choice) {
  std::vector<size_t> found;
  for (const bool exactly : {true, false}) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (exactly ? columns[i].name == choice : lower_case(columns[i].name) == lower_case(choice))
        found.push_back(i);
    }
    if (!found.empty()) return found;
  }
  size_t number = 0;
  const char* end = choice.data() + choice.size();
  if (std::from_chars(choice.data(), end, number).ptr == end && number >= 1 &&
      number <= columns.size()) {
    found.push_back(number - 1);
  }
  return found;
}

void require_one(const std::string& file, const Columns& columns, const std::string& choice,
                 std::string_view flag) {
  const size_t count = choice.empty() ? 1 : chosen(columns, choice).size();
  if (count == 0) {
    throw Error("{}: {} names no column: '{}'\n  The columns are {}.", file, flag, choice,
                listed(names_of(columns)));
  }
  if (count > 1) {
    throw Error("{}: {} columns are named '{}'\n  Give {} the column's number, counted from 1.",
                file, count, choice, flag);
  }
}

std::vector<size_t> candidates(const Columns& columns, const std::string& choice, Axis axis) {
  if (!choice.empty()) return chosen(columns, choice);
  std::vector<size_t> found;
  for (size_t i = 0; i < columns.size() && found.size() < kMostCandidates; ++i) {
    if (columns[i].content == Content::numbers && axis_named(columns[i].name).axis == axis)
      found.push_back(i);
  }
  return found;
}

/// Pairs each x with each y. If some pairs belong together by their names, only those count.
std::vector<Reading> two_columns(const Columns& columns, const ColumnChoice& choice) {
  std::vector<Reading> any;
  std::vector<Reading> matching;
  const std::vector<size_t> ys = candidates(columns, choice.y, Axis::y);
  for (const size_t x : candidates(columns, choice.x, Axis::x)) {
    for (const size_t y : ys) {
      const AxisName a = axis_named(columns[x].name);
      const AxisName b = axis_named(columns[y].name);
      const bool degrees = a.degrees && b.degrees;
      any.push_back({.x = x, .y = y, .geographic = degrees});
      if (a.rest == b.rest && a.degrees == b.degrees) matching.push_back(any.back());
    }
  }
  // "lon" with "pickup_lat" beside "lat" is certain. A leftover x and a leftover y are not.
  const auto unpaired = [&](const Reading& r) {
    return std::ranges::none_of(matching,
                                [&](const Reading& m) { return m.x == r.x || m.y == r.y; });
  };
  std::erase_if(any, [&](const Reading& r) { return !unpaired(r); });
  matching.insert(matching.end(), any.begin(), any.end());
  return matching;
}

Reading one_column(const Columns& columns, size_t i, const ColumnChoice& choice) {
  if (columns[i].content != Content::pairs) return {Content::geometries, i, i};
  return {Content::pairs, i, i, true,
          choice.pair_order ? choice.pair_order : pair_order_named(columns[i].name)};
}

}  // namespace

std::vector<Reading> named_readings(const std::vector<std::string>& names,
                                    const ColumnChoice& choice) {
  Columns columns;
  for (const std::string& name : names) columns.push_back({name, Content::numbers});
  std::vector<Reading> readings = two_columns(columns, {});
  for (const Reading& r : two_columns(columns, choice)) {
    const auto by_name = [&](const std::string& text, size_t i) {
      return text.empty() || lower_case(text) == lower_case(names[i]);
    };
    if (by_name(choice.x, r.x) && by_name(choice.y, r.y)) readings.push_back(r);
  }
  return readings;
}

std::vector<Reading> possible_readings(const std::string& file, const Columns& columns,
                                       const ColumnChoice& choice) {
  require_one(file, columns, choice.x, "--x");
  require_one(file, columns, choice.y, "--y");
  require_one(file, columns, choice.geometry, "--geometry");
  if (!choice.geometry.empty())
    return {one_column(columns, chosen(columns, choice.geometry).front(), choice)};

  std::vector<Reading> readings = two_columns(columns, choice);
  if (!readings.empty() && readings.front().x == readings.front().y) {
    throw Error(
        "{}: x and y are both column '{}'\n  Name two columns with --x and --y, or one with "
        "--geometry.",
        file, columns[readings.front().x].name);
  }
  for (size_t i = 0; i < columns.size() && choice.empty(); ++i) {
    const Content content = columns[i].content;
    if (content == Content::geometries || content == Content::pairs)
      readings.push_back(one_column(columns, i, choice));
  }
  if (readings.empty()) {
    throw Error(
        "{}: no columns have the usual names and values of coordinates\n  Name them with --x and "
        "--y, or --geometry. The columns are {}.",
        file, listed(names_of(columns)));
  }
  return readings;
}

Reading only_reading(const std::string& file, const Columns& columns,
                     const std::vector<Reading>& readings) {
  if (readings.size() == 1) return readings.front();
  std::string ways;
  for (const Reading& r : std::span(readings).first(std::min<size_t>(readings.size(), 8))) {
    ways += r.x == r.y
                ? fmt::format("\n    --geometry '{}'", columns[r.x].name)
                : fmt::format("\n    --x '{}' --y '{}'", columns[r.x].name, columns[r.y].name);
  }
  throw Error("{}: several columns could hold the points\n  Choose one of:{}", file, ways);
}

}  // namespace pinpoly
