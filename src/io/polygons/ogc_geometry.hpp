#pragma once

#include "geometry/polygon_set.hpp"
#include "support/bytes.hpp"

class OGRGeometry;

namespace pinpoly {

/// Adds each areal part of a geometry to the polygon that `out` is building, without heights, and
/// with arcs as edges that stray from them by at most `tolerance`.
void add_parts(const OGRGeometry& geometry, double tolerance, PolygonSet& out);

/// A polygon of several parts, or any if `multi`, becomes a multipolygon.
Bytes polygon_wkb(const PolygonSet& polygons, size_t polygon, bool multi);

}  // namespace pinpoly
