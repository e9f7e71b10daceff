#pragma once

#include "io/polygons/layer.hpp"

namespace pinpoly {

/// The flags that name what an output gets from a polygon.
struct ColumnOptions {
  std::string id;  ///< The attribute that fills polygon_id. Empty for the FID.
  std::vector<std::string> fields;
  std::string prefix;

  std::string id_name() const { return prefix + "polygon_id"; }
  /// The attributes to read from the layer. An empty name stands for none.
  std::vector<std::string> attributes() const;
  /// The column polygon_id.
  Column ids(const PolygonLayer& layer) const;
  /// polygon_id unless `with_id` is false, each `--field`, and then the computed columns.
  std::vector<Column> columns(const PolygonLayer& layer, bool with_id = true,
                              std::vector<Column> computed = {}) const;
};

}  // namespace pinpoly
