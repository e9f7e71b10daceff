#pragma once

#include "io/table/table.hpp"

namespace pinpoly::ogr {

/// What GDAL would round in these values without a word, as the rest of a sentence about its
/// driver. Null if nothing is lost. `fixed_point` says that reals are stored as text, as in a
/// shapefile.
const char* lost_digits(const table::Array& values, bool fixed_point);

}  // namespace pinpoly::ogr
