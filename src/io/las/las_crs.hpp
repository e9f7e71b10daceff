#pragma once

#include <string>

#include "io/las/las_file.hpp"

namespace pinpoly::las {

/// The file's CRS as WKT, from its WKT record or its GeoTIFF keys. Empty if it has no usable one.
std::string read_crs(const LasFile& file);

}  // namespace pinpoly::las
