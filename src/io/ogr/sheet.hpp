#pragma once

#include "io/gdal/vector_layer.hpp"
#include "io/points/format.hpp"

namespace pinpoly::ogr {

/// GDAL takes a spreadsheet's first row as its header, and only if numbers follow it. If that gives
/// no coordinates, or a flag says where the header is, this replaces the layer by the table under
/// the true header.
void find_sheet_header(VectorLayer& sheet, const ReadRequest& request, GdalMessages& messages);

}  // namespace pinpoly::ogr
