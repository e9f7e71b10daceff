#include "io/points/coordinates.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>

#include "support/bytes.hpp"
#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

enum class Axis : uint8_t { none, x, y };

struct AxisName {
  Axis axis = Axis::none;
  bool degrees = false;
  std::string rest;  ///< The name's other words: "pickup" in "pickupLongitude".
};

struct AxisWords {
  Axis axis;
  bool degrees;
  std::string_view words;  ///< Case-folded and unaccented, with a space on either side of each.
};

/// Names in degrees come first, so that "Longitude (x)" is taken as degrees.
constexpr std::array<AxisWords, 4> kAxisWords{{
    {Axis::x, true,
     " longitude lon lng long londd longdd longitud longitudine lange laenge langengrad laengengrad"
     " lengte lengtegraad długosc dlugosc lengdegrad boylam долгота 经度 經度 経度 경도 "},
    {Axis::y, true,
     " latitude lat latdd latitud latitudine breite breitengrad breedte breedtegraad szerokosc"
     " breddegrad enlem широта 纬度 緯度 위도 "},
    {Axis::x, false,
     " x easting eastings east xcoord coordx xcoordinate xpos posx utmx rechtswert ostwert este "},
    {Axis::y, false,
     " y northing northings north ycoord coordy ycoordinate ypos posy utmy hochwert nordwert "
     "norte "},
}};

std::string folded(const std::string& word) {
  if (std::ranges::all_of(bytes_of(word), [](uint8_t byte) { return byte < 0x80; }))
    return lower_case(word);
  const auto options =
      static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_STRIPMARK);
  uint8_t* result = nullptr;
  const auto size = utf8proc_map(bytes_of(word).data(), std::ssize(word), &result, options);
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(result, std::free);
  return size < 0 ? word : std::string(text_of({result, static_cast<size_t>(size)}));
}

/// "pickupLongitude2" gives "pickup", "longitude" and "2".
std::vector<std::string> words_of(std::string_view name) {
  constexpr size_t kLongestName = 200;
  const auto kind = [](unsigned char c) {
    return c >= 0x80 || std::isalpha(c) != 0 ? 1 : (std::isdigit(c) != 0 ? 2 : 0);
  };
  std::vector<std::string> words;
  unsigned char previous = ' ';
  for (const unsigned char c : name.substr(0, kLongestName)) {
    const bool camel_case = std::isupper(c) != 0 && std::islower(previous) != 0;
    if (kind(c) != 0 && (camel_case || kind(c) != kind(previous))) words.emplace_back();
    if (kind(c) != 0) words.back() += static_cast<char>(c);
    previous = c;
  }
  std::vector<std::string> result;
  for (const std::string& word : words) {
    std::string plain = folded(word);
    // "gpslatitude" has no capital letter to split at.
    for (const std::string_view ending : {"longitude", "latitude"}) {
      if (!plain.ends_with(ending) || plain == ending) continue;
      result.push_back(plain.substr(0, plain.size() - ending.size()));
      plain = ending;
    }
    result.push_back(std::move(plain));
  }
  return result;
}

/// Recognises a coordinate column by its UTF-8 name, ignoring case and accents.
AxisName axis_named(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  AxisName result;
  const auto* best = kAxisWords.end();
  for (const std::string& word : words) {
    const auto knows = [key = ' ' + word + ' '](const AxisWords& v) {
      return v.words.find(key) != std::string_view::npos;
    };
    const bool number = std::isdigit(static_cast<unsigned char>(word[0])) != 0;
    const auto* found = number ? kAxisWords.end() : std::ranges::find_if(kAxisWords, knows);
    if (found == kAxisWords.end()) result.rest += word + ' ';
    best = std::min(best, found);
  }
  if (best != kAxisWords.end()) result = {best->axis, best->degrees, result.rest};
  return result;
}

/// The order in a name such as "lat, lon" or "LngLat".
std::optional<PairOrder> pair_order_named(std::string_view name) {
  const std::string plain = folded(std::string(name));
  const size_t latitude = plain.find("lat");
  const size_t longitude = std::min(plain.find("lon"), plain.find("lng"));
  if (latitude == std::string::npos || longitude == std::string::npos) return std::nullopt;
  return latitude < longitude ? PairOrder::lat_lon : PairOrder::lon_lat;
}

using Columns = std::vector<TableColumn>;

/// Past this many columns that could be x, listing their pairings helps nobody.
constexpr size_t kMostCandidates = 50;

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

std::vector<size_t> axis_columns(const Columns& columns, const std::string& choice, Axis axis) {
  if (!choice.empty()) return chosen(columns, choice);
  std::vector<size_t> found;
  for (size_t i = 0; i < columns.size() && found.size() < kMostCandidates; ++i) {
    if (columns[i].content == Content::numbers && axis_named(columns[i].name).axis == axis)
      found.push_back(i);
  }
  return found;
}

/// Pairs each x with each y. If some pairs belong together by their names, only those count.
std::vector<CoordColumns> two_columns(const Columns& columns, const ColumnChoice& choice) {
  std::vector<CoordColumns> any;
  std::vector<CoordColumns> matching;
  const std::vector<size_t> ys = axis_columns(columns, choice.y, Axis::y);
  for (const size_t x : axis_columns(columns, choice.x, Axis::x)) {
    for (const size_t y : ys) {
      const AxisName a = axis_named(columns[x].name);
      const AxisName b = axis_named(columns[y].name);
      const bool degrees = a.degrees && b.degrees;
      any.push_back({.x = x, .y = y, .geographic = degrees});
      if (a.rest == b.rest && a.degrees == b.degrees) matching.push_back(any.back());
    }
  }
  // Keep a mismatched pair only if neither column has a partner: "lon" goes with "lat", not with
  // "pickup_lat", but a leftover x and a leftover y remain a candidate.
  const auto unpaired = [&](const CoordColumns& r) {
    return std::ranges::none_of(matching,
                                [&](const CoordColumns& m) { return m.x == r.x || m.y == r.y; });
  };
  std::erase_if(any, [&](const CoordColumns& r) { return !unpaired(r); });
  matching.insert(matching.end(), any.begin(), any.end());
  return matching;
}

CoordColumns one_column(const Columns& columns, size_t i, const ColumnChoice& choice) {
  if (columns[i].content != Content::pairs) return {Content::geometries, i, i};
  return {Content::pairs, i, i, true,
          choice.pair_order ? choice.pair_order : pair_order_named(columns[i].name)};
}

}  // namespace

std::vector<std::string> names_of(const Columns& columns) {
  std::vector<std::string> names;
  for (const TableColumn& column : columns) names.push_back(column.name);
  return names;
}

std::vector<CoordColumns> coords_by_name(const std::vector<std::string>& names,
                                         const ColumnChoice& choice) {
  Columns columns;
  for (const std::string& name : names) columns.push_back({name, Content::numbers});
  std::vector<CoordColumns> readings = two_columns(columns, {});
  if (choice.empty()) return readings;
  for (const CoordColumns& r : two_columns(columns, choice)) {
    const auto by_name = [&](const std::string& text, size_t i) {
      return text.empty() || lower_case(text) == lower_case(names[i]);
    };
    if (by_name(choice.x, r.x) && by_name(choice.y, r.y)) readings.push_back(r);
  }
  return readings;
}

std::vector<CoordColumns> possible_coords(const std::string& file, const Columns& columns,
                                          const ColumnChoice& choice) {
  require_one(file, columns, choice.x, "--x");
  require_one(file, columns, choice.y, "--y");
  require_one(file, columns, choice.geometry, "--geometry");
  if (!choice.geometry.empty())
    return {one_column(columns, chosen(columns, choice.geometry).front(), choice)};

  std::vector<CoordColumns> readings = two_columns(columns, choice);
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

CoordColumns only_coords(const std::string& file, const Columns& columns,
                         const std::vector<CoordColumns>& readings) {
  if (readings.size() == 1) return readings.front();
  std::string ways;
  for (const CoordColumns& r : std::span(readings).first(std::min<size_t>(readings.size(), 8))) {
    ways += r.x == r.y
                ? fmt::format("\n    --geometry '{}'", columns[r.x].name)
                : fmt::format("\n    --x '{}' --y '{}'", columns[r.x].name, columns[r.y].name);
  }
  throw Error("{}: several columns could hold the points\n  Choose one of:{}", file, ways);
}

}  // namespace pinpoly
