// Which polygons a job can do without, going by the bounds that its inputs claim. A claim may be
// wrong, so the pass checks each point against `promised_bounds`.
#pragma once

#include "io/points/source.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/plan.hpp"

namespace pinpoly {

std::optional<Box> promised_bounds(const SourceInfo& source);

/// Boxes in the polygons' CRS beyond which no polygon can match, or nothing if that is not sure.
std::optional<std::vector<Box>> neighbourhood(std::span<const SourceInfo> sources, const Plan& plan,
                                              const std::optional<Crs>& polygons_crs);

/// Whether an output depends on the attributes of polygons that hold no point.
bool far_features_matter(const Plan& plan);

}  // namespace pinpoly
