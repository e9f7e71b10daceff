// Makes GDAL datasets of shapes that are in no format of GDAL's: text in place of a file name, and
// lists of WKT or WKB.
#pragma once

#include "io/gdal/vector_layer.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

bool is_blank(std::string_view text) noexcept;

/// Null unless the text is one whole shape, with nothing after it.
std::unique_ptr<OGRGeometry> parse_wkt(const char* text);

/// Opens WKT or GeoJSON given in place of a file name. `has_crs` is set false for GeoJSON that
/// names no CRS and cannot be in degrees, where GDAL would assume WGS 84.
GDALDatasetUniquePtr open_polygon_text(const std::string& text, const std::string& name,
                                       bool& has_crs, GdalMessages& messages);

/// The shapes of a file that holds only WKT, or only hexadecimal WKB, as `psql -At` prints them.
/// Empty for any other path.
std::vector<std::string> read_shape_list(const std::string& path);

// Tables with one column. A shape's position is its FID.
GDALDatasetUniquePtr table_of(std::span<const ByteView> wkb, const std::string& column);
GDALDatasetUniquePtr table_of(std::span<const std::string> texts, const std::string& column);

}  // namespace pinpoly
