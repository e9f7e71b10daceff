#pragma once

#include <functional>

#include "io/file/output_set.hpp"
#include "io/raster/description.hpp"

namespace pinpoly::raster {

/// Gives an area's values row by row, with NaN for no data.
using Cells = std::function<std::vector<double>(const Area&)>;

/// Adds a Cloud Optimized GeoTIFF to the outputs, and returns how many cells have data.
uint64_t write_cog(const Description& description, const Cells& cells, const std::string& path,
                   OutputSet& outputs, size_t threads);

}  // namespace pinpoly::raster
