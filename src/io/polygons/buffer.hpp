#pragma once

#include "io/crs/metric.hpp"
#include "io/polygons/layer.hpp"

namespace pinpoly {

/// Grows each polygon by its own `metres`, or shrinks it if that is negative. Corners become arcs
/// that are accurate to 1 mm, or to a 100,000th of the distance if that is more. GEOS may smooth
/// dents shallower than a hundredth of the distance. A polygon that vanishes keeps its index, with
/// no parts.
PolygonSet buffered(const PolygonLayer& layer, const Metric& metric,
                    std::span<const double> metres);

/// The area in square metres that each set of the layer's shapes covers together. A line or a point
/// covers what lies within its radius. `radii` may be empty.
std::vector<double> covered_areas(const PolygonLayer& layer, const Metric& metric,
                                  std::span<const double> radii,
                                  std::span<const std::vector<int32_t>> sets);

/// The union of each set of the polygons.
PolygonSet dissolved(const PolygonSet& polygons, std::span<const std::vector<int32_t>> sets);

}  // namespace pinpoly
