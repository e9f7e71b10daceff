#pragma once

#include "io/crs/metric.hpp"
#include "io/polygons/layer.hpp"

namespace pinpoly {

/// Grows each polygon by `metres`, or shrinks it if that is negative. Corners become arcs that
/// stray by at most 1 mm, or a 100,000th of the distance if that is more. GEOS may
/// smooth dents shallower than a hundredth of it. A polygon that vanishes
/// keeps its position, and has no parts.
PolygonSet buffered(const PolygonLayer& layer, const Metric& metric, double metres);

}  // namespace pinpoly
