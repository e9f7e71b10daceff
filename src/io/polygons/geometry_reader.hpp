#pragma once

#include "geometry/polygon_set.hpp"

class OGRGeometry;

namespace pinpoly {

/// Adds each areal part of a geometry to the polygon that `out` is building, without heights, and
/// with arcs as edges that stray from them by at most `tolerance`.
void add_parts(const OGRGeometry& geometry, double tolerance, PolygonSet& out);

}  // namespace pinpoly
