// Converts polygons from OGR's geometries, and to WKB.
#pragma once

#include "geometry/polygon_set.hpp"
#include "support/bytes.hpp"

class OGRGeometry;

namespace pinpoly {

/// Adds each areal part of a geometry to the polygon that `out` is building. Drops Z, and
/// linearises arcs to within `tolerance`.
void add_parts(const OGRGeometry& geometry, double tolerance, PolygonSet& out);

/// Encodes a Polygon, or a MultiPolygon if `multi` is set or the part count is not 1.
Bytes polygon_wkb(const PolygonSet& polygons, size_t polygon, bool multi);

}  // namespace pinpoly
