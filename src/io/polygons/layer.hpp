// Reads polygons from anything that GDAL opens.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "geometry/polygon_set.hpp"
#include "io/crs/crs.hpp"
#include "io/points/column.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

struct LayerQuery {
  std::string path;
  std::string layer;  ///< Empty for the only layer of polygons.
  std::string where;  ///< An SQL condition on the attributes.
  std::string crs;    ///< Overrides the layer's own.
  /// The attributes to read. "fid" is the FID, unless the layer has a field of that name.
  std::vector<std::string> fields;
};

struct PolygonLayer {
  std::string path;
  PolygonSet polygons;  ///< Never empty.
  std::vector<int64_t> fids;
  std::vector<Column> columns;  ///< One for each field asked for, in that order.
  std::optional<Crs> crs;
  std::vector<std::string> files;  ///< All that make up the data set.
};

/// Features that hold no polygon are skipped with a warning.
PolygonLayer read_polygons(const LayerQuery& query, Warnings& warnings);

/// Warns of polygons that GEOS finds invalid, by FID.
void check_validity(const PolygonLayer& layer, Warnings& warnings);

struct LayerSummary {
  std::string name;
  std::string driver;
  std::string geometry;
  int64_t features = 0;
  Box bounds;
  std::optional<Crs> crs;
  std::vector<std::string> fields;  ///< As "zone (String)".
};

std::vector<LayerSummary> summarise_layers(const std::string& path);

}  // namespace pinpoly
