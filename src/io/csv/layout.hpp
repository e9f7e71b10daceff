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
  /// False while all the text seen is ASCII, which any encoding but UTF-16 would explain.
  bool encoding_known = false;
  std::string above;                 ///< Any byte order mark, titles and comments, as in the file.
  std::string header;                ///< As in the file, with its line end. Empty if there is none.
  std::string newline;               ///< The file's line end.
  std::vector<TableColumn> columns;  ///< Without a header they are named by number: "field_1".
  CoordColumns coords;
  std::string crs;  ///< Implied by the columns, or empty.
  int srid = 0;     ///< In the geometries.

  /// Reads the fields that `reading` names.
  Point point(std::string_view x, std::string_view y) const noexcept;
  std::vector<std::string> names() const { return names_of(columns); }
};

/// Finds all but `reading` and what follows from it. `start` is the beginning of the text, and
/// `complete` tells whether it is all of it. Returns the sample for `find_points`.
Sample find_layout(const std::string& file, std::string_view start, bool complete,
                   const TextOptions& options, const ColumnChoice& choice, Layout& layout);

/// Throws unless there is exactly one reading.
void find_points(const std::string& file, const Sample& sample, const TextOptions& options,
                 const ColumnChoice& choice, Layout& layout, Warnings& warnings);

}  // namespace pinpoly::csv
