// Polygons that are given as text, in place of a file's name.
#pragma once

#include <string>

#include "io/crs/dataset.hpp"

namespace pinpoly {

/// `text` is what `is_polygon_text` accepts. The layer has a CRS only if the text names one, or is
/// GeoJSON that could be in degrees.
GDALDatasetUniquePtr open_polygon_text(const std::string& text, const std::string& name,
                                       bool& has_crs, GdalMessages& messages);

}  // namespace pinpoly
