#pragma once

#include "io/gdal/vector_layer.hpp"
#include "io/polygons/layer_flags.hpp"

namespace pinpoly {

/// Where a layer's shapes are: in one of its geometries, or in a plain column of WKT, WKB or
/// GeoJSON.
class ShapeColumn {
 public:
  /// `name` is empty for the layer's first geometry. Throws if there is no such column.
  ShapeColumn(OGRLayer& layer, const std::string& name, std::string path, LayerFlags flag);

  /// The plain column, or -1.
  int field() const noexcept { return field_; }
  /// The geometry's CRS, or the SRID of the plain column's first value. May be null.
  const OGRSpatialReference* crs() const noexcept { return crs_.IsEmpty() ? nullptr : &crs_; }
  /// Null if the feature has no shape. Throws for a value that cannot be parsed.
  std::unique_ptr<OGRGeometry> take(OGRFeature& feature) const;

 private:
  std::string path_;
  LayerFlags flag_;
  int geometry_ = 0;
  int field_ = -1;
  int srid_ = 0;
  OGRSpatialReference crs_;
};

}  // namespace pinpoly
