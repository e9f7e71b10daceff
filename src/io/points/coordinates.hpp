// Finds the columns of a table that hold its points, whatever its format.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace pinpoly {

enum class PairOrder : uint8_t { lat_lon, lon_lat };

/// The user's choice of columns, by name or by number from 1. Empty means "find it".
struct ColumnChoice {
  std::string x;
  std::string y;
  std::string geometry;
  std::optional<PairOrder> pair_order;
  /// The table is only being described. If its points are not certain, `table::describe` then gives
  /// a reading of Content::other in place of an error.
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

/// One way to read a table's points.
struct CoordColumns {
  /// Numbers in columns `x` and `y`, or else one column, which both name.
  Content content = Content::numbers;
  size_t x = 0;
  size_t y = 0;
  /// Set if the names or the form say that the values are degrees.
  bool geographic = false;
  /// For pairs: set if the user or the name gives it.
  std::optional<PairOrder> order;
};

/// Whether a row of these names has those of coordinates, or the chosen ones, and where.
std::vector<CoordColumns> coords_by_name(const std::vector<std::string>& names,
                                         const ColumnChoice& choice);

/// Returns the chosen reading, or every one that is possible. Throws if there is none.
std::vector<CoordColumns> possible_coords(const std::string& file,
                                          const std::vector<TableColumn>& columns,
                                          const ColumnChoice& choice);

/// Throws, and names the candidates, if there are several.
CoordColumns only_coords(const std::string& file, const std::vector<TableColumn>& columns,
                         const std::vector<CoordColumns>& readings);

}  // namespace pinpoly
