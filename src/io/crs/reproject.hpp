#pragma once

#include <optional>

#include "geometry/polygon_set.hpp"
#include "io/crs/transformation.hpp"

namespace pinpoly {

/// Reprojects polygons from the target CRS of `to_polygons` into its source CRS, so that the points
/// need no transforming. Edges are densified to within 1 mm of their true course, and an edge that
/// two polygons share stays shared.
///
/// Returns nullopt where the result would be wrong: across a pole, the antimeridian or the border
/// between two datum shifts, or outside a projection's domain. Also if densifying would add more
/// than `most_added` vertices.
std::optional<PolygonSet> reproject(const PolygonSet& polygons, const Transformation& to_polygons,
                                    double metres_per_unit, size_t most_added);

}  // namespace pinpoly
