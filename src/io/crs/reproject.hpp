#pragma once

#include <optional>

#include "geometry/polygon_set.hpp"
#include "io/crs/transformation.hpp"

namespace pinpoly {

/// Takes polygons from the target CRS of `to_polygons` back into its source, so that the points
/// need no transforming. Edges gain vertices until they are within 1 mm of their true course, and
/// an edge that two polygons share stays shared.
///
/// Returns nothing where that cannot be right: across a pole, the antimeridian or the border
/// between two datum shifts, or outside a projection's domain. Also if it would take more than
/// `most_added` further vertices.
std::optional<PolygonSet> reproject(const PolygonSet& polygons, const Transformation& to_polygons,
                                    double metres_per_unit, size_t most_added);

}  // namespace pinpoly
