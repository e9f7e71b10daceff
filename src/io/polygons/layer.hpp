// Reads polygons from anything that GDAL opens.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "geometry/polygon_set.hpp"
#include "io/crs/crs.hpp"
#include "io/points/column.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

struct LayerQuery {
  std::string path;   ///< Or the polygons themselves, as text.
  std::string layer;  ///< Empty for the only layer of polygons.
  std::string where;  ///< An SQL condition on the attributes.
  std::string crs;    ///< Overrides the layer's own.
  /// The attributes to read. "fid" is the FID, unless the layer has a field of that name.
  std::vector<std::string> fields;
  std::string name;  ///< For messages, if not the path.

  /// Given the layer's CRS, boxes beyond which no polygon is needed. It is asked only for a large
  /// layer.
  std::function<std::optional<std::vector<Box>>(const std::optional<Crs>&)> near;
  /// Those polygons keep their positions and attributes, and lose only their parts.
  bool far_features_matter = true;
  /// Read only the first few, to check the query.
  bool sample_only = false;
};

struct PolygonLayer {
  std::string path;
  PolygonSet polygons;
  std::vector<int64_t> fids;
  std::map<std::string, Column> columns;  ///< By the names that were asked for.
  uint64_t features = 0;                  ///< With polygons, left out or not.
  uint64_t left_out = 0;
  Box extent;               ///< Of all, as far as it is known.
  uint64_t shape_hash = 0;  ///< Of all that were read.
  std::optional<Crs> crs;
  std::vector<std::string> files;  ///< All that make up the data set.
};

/// Whether this is WKT or GeoJSON, and no file has it for a name.
bool is_polygon_text(const std::string& text);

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
