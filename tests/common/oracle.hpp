// The definition of the right answer, in GMP's exact rationals. It shares no code with pinpoly.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "geometry/polygon_set.hpp"

namespace pinpoly::test {

int rational_side(Point a, Point b, Point p);

/// The polygons that contain p, in the order of `order`, for each value of Boundary.
std::array<std::vector<int32_t>, 3> rational_containing(const PolygonSet& polygons,
                                                        std::span<const int32_t> order, Point p);

}  // namespace pinpoly::test
