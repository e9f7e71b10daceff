// Reads polygons from anything that GDAL opens.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "geometry/path_set.hpp"
#include "geometry/polygon_set.hpp"
#include "io/crs/crs.hpp"
#include "io/points/column.hpp"
#include "io/polygons/layer_flags.hpp"
#include "support/bytes.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

struct LayerQuery {
  std::string path;      ///< A dataset's path, or inline WKT or GeoJSON.
  std::string layer;     ///< Empty for the only layer of polygons.
  std::string where;     ///< An SQL condition on the attributes.
  std::string crs;       ///< Overrides the layer's own.
  std::string geometry;  ///< A column of WKT or WKB, or empty for the layer's geometry.
  std::string encoding;  ///< Of the attributes, or empty if the file says.
  /// The attributes to read. "fid" is the FID, unless the layer has a field of that name.
  std::vector<std::string> fields;
  /// The values of the column `geometry`, in place of a `path`. An empty one is a feature without a
  /// shape.
  std::optional<std::span<const ByteView>> wkb;
  std::string name;  ///< The name to use in messages, or empty for `path`.

  /// Returns boxes, in the layer's CRS, outside which no polygon is needed. Only called for a large
  /// layer.
  std::function<std::optional<std::vector<Box>>(const std::optional<Crs>&)> near;
  /// If true, features outside those boxes keep their index and attributes, and lose only their
  /// geometry. If false, they need not be read at all.
  bool far_features_matter = true;
  /// Lines and points are shapes too, because they will get a reach.
  bool takes_paths = false;
  bool takes_outlines = false;
  LayerFlags flag = polygons_flag;
  /// Read only the first few features, to check the query.
  bool sample_only = false;
};

struct PolygonLayer {
  std::string path;
  LayerFlags flag = polygons_flag;
  PolygonSet polygons;
  PathSet paths;  ///< Under `LayerQuery::takes_paths` it has an entry for each shape too.
  std::vector<Outline> outlines;  ///< Under `LayerQuery::takes_outlines`, one for each shape.
  std::vector<int64_t> fids;
  std::vector<uint32_t>
      gaps;  ///< For each feature without a shape, how many shapes come before it.
  std::map<std::string, Column> columns;  ///< By their names in `LayerQuery::fields`.
  uint64_t features = 0;                  ///< Features with polygons, including `left_out`.
  uint64_t left_out = 0;
  Box extent;               ///< The whole layer's extent, as far as it is known.
  uint64_t shape_hash = 0;  ///< A hash of the bounds and vertex counts of the features read.
  std::optional<Crs> crs;
  std::string crs_lack = "no CRS";  ///< As DeclaredCrs::lack.
  std::vector<std::string> files;   ///< Every file of the dataset, with sidecars.
};

/// Whether the text is WKT or GeoJSON, and not the name of an existing file.
bool is_polygon_text(const std::string& text);

/// Features that hold no polygon are skipped with a warning.
PolygonLayer read_polygons(LayerQuery query, Warnings& warnings);

/// For a layer in PostGIS: a hash of its CRS and of the features that the query selects, in any
/// order. Nothing for any other source.
std::optional<uint64_t> hash_in_database(const LayerQuery& query);

/// Warns of polygons that GEOS finds invalid, by FID.
void check_validity(const PolygonLayer& layer, Warnings& warnings);

struct LayerSummary {
  std::string name;
  std::string driver;
  std::string geometry;
  int64_t features = 0;
  Box bounds;
  DeclaredCrs crs;
  std::vector<std::string> fields;  ///< For example "zone (String)".
};

std::vector<LayerSummary> summarise_layers(const std::string& path);

}  // namespace pinpoly
