#pragma once

#include <optional>

#include "io/crs/crs.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

/// Reads the CRS in the contents of GeoTIFF's three tags, as LAS stores them. Custom projections
/// and compound systems work, since GDAL interprets them.
std::optional<Crs> crs_from_geotiff_keys(Bytes keys, Bytes doubles, Bytes text);

}  // namespace pinpoly
