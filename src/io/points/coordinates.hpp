// Finds the columns of a table that hold its points, whatever its format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "support/error.hpp"

namespace pinpoly {

enum class PairOrder : uint8_t { lat_lon, lon_lat };

/// The user's choice of columns, by name or by number from 1. Empty means "find it".
struct ColumnChoice {
  std::string x;
  std::string y;
  std::string geometry;
  std::optional<PairOrder> pair_order;
  /// Makes `table::describe` return Content::other, and not throw, if the coordinates are missing
  /// or ambiguous. For commands that only describe a table.
  bool optional = false;

  bool empty() const noexcept { return x.empty() && y.empty() && geometry.empty(); }
};

/// What a column's values, or its type, suggest that it holds.
enum class Content : uint8_t { other, numbers, geometries, pairs };

struct TableColumn {
  std::string name;
  Content content = Content::other;
};

std::vector<std::string> names_of(const std::vector<TableColumn>& columns);

/// The columns that hold a table's coordinates, and their form.
struct CoordColumns {
  /// With Content::numbers, `x` and `y` are two columns. Otherwise both are the same column.
  Content content = Content::numbers;
  size_t x = 0;
  size_t y = 0;
  /// The column names or the form of the values imply longitude and latitude.
  bool geographic = false;
  /// For pairs: the axis order, if the user or the column's name gives it.
  std::optional<PairOrder> order;
};

/// Returns the X and Y candidates in a header row, judged by usual or chosen names alone.
std::vector<CoordColumns> coords_by_name(const std::vector<std::string>& names,
                                         const ColumnChoice& choice);

/// Returns the user's choice, or else every candidate. Throws if there is none.
std::vector<CoordColumns> possible_coords(const std::string& file,
                                          const std::vector<TableColumn>& columns,
                                          const ColumnChoice& choice);

/// The error for a second column of points whose CRS is not that of the first.
inline Error other_crs(const std::string& file, const std::string& column) {
  return Error(
      "{}: the points in '{}' have another CRS than its others\n  Give each of the two columns a "
      "run of its own.",
      file, column);
}

/// Returns the only candidate. If there are several, throws an error that lists them.
CoordColumns only_coords(const std::string& file, const std::vector<TableColumn>& columns,
                         const std::vector<CoordColumns>& readings);

}  // namespace pinpoly
