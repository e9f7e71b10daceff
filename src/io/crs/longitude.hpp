// Polygons in degrees that meet the seam at longitude 180.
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

/// Takes each edge the short way round, so that rings are whole in the plane, if beyond 180. A ring
/// that then goes round the Earth is closed over the nearer pole.
PolygonSet unwrapped(const PolygonSet& polygons);

/// Gives each part copies whole turns away, so that any longitude from -180 to 360 finds it.
PolygonSet repeated(const PolygonSet& polygons);

}  // namespace pinpoly
