// Works out how a table is written, and where its points are, from its first bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "geometry/point.hpp"
#include "io/csv/sample.hpp"
#include "support/warnings.hpp"

namespace pinpoly::csv {

struct Layout {
  Dialect dialect;
  Encoding encoding = Encoding::utf8;
  /// False while the text seen is all ASCII, which fits both UTF-8 and Windows-1252.
  bool encoding_known = false;
  std::string above;                 ///< The bytes above the header: BOM, titles and comments.
  std::string header;                ///< As in the file, with its line end. Empty if there is none.
  std::string newline;               ///< The file's line end.
  std::vector<TableColumn> columns;  ///< Without a header they are named by number: "field_1".
  CoordColumns coords;
  std::string crs;  ///< Implied by the columns, or empty.
  int srid = 0;     ///< The SRID in EWKT or EWKB values, or 0.

  /// Parses a point from the fields in columns `coords.x` and `coords.y`.
  Point point(std::string_view x, std::string_view y) const noexcept;
  std::vector<std::string> names() const { return names_of(columns); }
};

/// Fills `layout`, except for what `find_points` sets. `start` is the beginning of the text, and
/// `complete` tells whether it is the whole text. Returns the sample for `find_points`.
Sample find_layout(const std::string& file, std::string_view start, bool complete,
                   const TextOptions& options, const ColumnChoice& choice, Layout& layout);

/// Sets `coords`, `crs`, `srid` and the decimal mark. Throws unless the coordinates are
/// unambiguous.
void find_points(const std::string& file, const Sample& sample, const TextOptions& options,
                 const ColumnChoice& choice, Layout& layout, Warnings& warnings);

}  // namespace pinpoly::csv
