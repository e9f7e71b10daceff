// Works out how a table is written, and where its coordinates are, from its first bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/csv/dialect.hpp"

namespace pinpoly::csv {

/// The user's choice of columns, by name or by number from 1. Empty means "find it".
struct ColumnChoice {
  std::string x;
  std::string y;
};

struct Header {
  Dialect dialect;
  std::string text;  ///< As in the file, from its first byte to the header's line end.
  size_t lines = 0;  ///< In `text`.
  std::vector<std::string> names;
};

struct CoordinateColumns {
  size_t x = 0;
  size_t y = 0;
  bool geographic = false;  ///< They are named like longitude and latitude.
};

/// `start` is the beginning of the file, and `complete` tells whether it is all of it.
Header read_header(const std::string& file, std::string_view start, bool complete);

/// Throws unless there is exactly one reading.
CoordinateColumns find_coordinates(const std::string& file, const Header& header,
                                   const ColumnChoice& choice);

/// Whether the coordinates in `rows`, which follow the header, have decimal commas.
bool has_decimal_commas(std::string_view rows, Dialect dialect, CoordinateColumns columns);

}  // namespace pinpoly::csv
