// Seeded layers and points for `pinpoly bench` and `pinpoly doctor`. Units are metres.
#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "geometry/polygon_set.hpp"

namespace pinpoly {

struct Workload {
  std::string name;
  PolygonSet polygons;
  std::vector<Box> areas;  ///< Where the points lie.
};

constexpr std::array<std::string_view, 5> kWorkloadNames{"footprints", "ring", "diagonals", "towns",
                                                         "stacked"};

/// `name` is one of kWorkloadNames. `scale` multiplies the number of polygons or vertices.
Workload generate_workload(std::string_view name, double scale);

/// Fills `out` with points number `first` onwards of an endless, uniformly random series in which
/// the areas take turns.
void scatter(const std::vector<Box>& areas, uint64_t first, std::span<Point> out);

/// The finest power-of-ten scale at which LAS integers span the box.
Scaling scaling_for(const Box& box);

}  // namespace pinpoly
