// How Arrow and Parquet say that a column holds geometries: GeoArrow marks the field, and
// GeoParquet lists the columns under the schema's key `geo`.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "io/table/table.hpp"

namespace pinpoly::table {

constexpr const char* kExtensionName = "ARROW:extension:name";

bool is_geometry(const arrow::Field& field);
/// The CRS in the field's mark, or empty.
std::string crs_of(const arrow::Field& field);
/// `encoding` is "wkb" or "point". `crs` is anything that `Crs::parse` takes, or empty.
std::shared_ptr<arrow::Field> marked(const arrow::Field& field, std::string_view encoding,
                                     const std::string& crs);

struct GeoParquet {
  Schema marked;  ///< With GeoArrow's mark on each column that the key lists.
  std::string primary;
  unsigned geometry_type = 0;
};

GeoParquet read_geo_key(const std::string& file, const arrow::Schema& schema);

/// Adds the key for the marked columns, unless it is there or there are none.
Schema with_geo_key(const Schema& schema, int primary);
/// Drops what the key says of one file's extent, and of its contents unless `keeps_types`.
Schema without_geo_extent(const Schema& schema, bool keeps_types = false);
/// The paths, as "bbox.xmin", of the columns that bound a geometry's least x and y and its
/// greatest.
std::optional<std::array<std::string, 4>> covering_of(const arrow::Schema& schema, int column);

}  // namespace pinpoly::table
