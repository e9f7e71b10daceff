#pragma once

#include "geometry/polygon_set.hpp"
#include "support/bytes.hpp"

namespace pinpoly {

/// A polygon of several parts, or any if `multi`, becomes a multipolygon.
Bytes polygon_wkb(const PolygonSet& polygons, size_t polygon, bool multi);

}  // namespace pinpoly
