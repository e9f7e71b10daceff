// Polygons in degrees that cross the antimeridian.
#pragma once

#include <vector>

#include "geometry/polygon_set.hpp"

namespace pinpoly {

inline bool could_be_degrees(const Box& box) noexcept {
  return box.min.x >= -360 && box.max.x <= 360 && box.min.y >= -90.001 && box.max.y <= 90.001;
}

/// The polygons with an edge that spans over 180 degrees, or a vertex beyond 180. An edge that
/// spans all 360, along the border of a world map, does not count.
std::vector<size_t> across_antimeridian(const PolygonSet& polygons);

/// Unwraps longitudes so that each edge goes the short way and rings are continuous, even beyond
/// 180. A ring that then circles the Earth is closed over the nearer pole.
PolygonSet unwrapped(const PolygonSet& polygons);

/// Adds copies of each part at multiples of 360 degrees, to cover longitudes from -180 to 360.
PolygonSet repeated(const PolygonSet& polygons);

}  // namespace pinpoly
