#pragma once

#include "io/crs/metric.hpp"
#include "io/polygons/layer.hpp"

namespace pinpoly {

/// Grows each polygon by `metres`, or shrinks it if that is negative. Corners become arcs that are
/// accurate to 1 mm, or to a 100,000th of the distance if that is more. GEOS may smooth dents
/// shallower than a hundredth of the distance. A polygon that vanishes keeps its index, with no
/// parts.
PolygonSet buffered(const PolygonLayer& layer, const Metric& metric, double metres);

}  // namespace pinpoly
