// Converts polygons from OGR's geometries, and to WKB.
#pragma once

#include "geometry/polygon_set.hpp"
#include "support/bytes.hpp"

class OGRGeometry;

namespace pinpoly {

struct Flattening {
  double tolerance;           ///< For arcs.
  bool closed_lines = false;  ///< They count as rings.
};

/// Adds each areal part of a geometry to the polygon that `out` is building, without Z.
void add_parts(const OGRGeometry& geometry, Flattening how, PolygonSet& out);

/// Encodes a Polygon, or a MultiPolygon if `multi` is set or the part count is not 1.
Bytes polygon_wkb(const PolygonSet& polygons, size_t polygon, bool multi);

}  // namespace pinpoly
