// Finds which polygons a job can do without, from the bounds in its inputs' headers. A header may
// be wrong, so `scan` checks each point against `header_bounds`.
#pragma once

#include "match/polygon_matcher.hpp"

namespace pinpoly {

/// The header's bounds, widened for rounding. Nothing if the source has no usable bounds.
std::optional<Box> header_bounds(const SourceInfo& source);

/// Whether no point within the source's `header_bounds` can get a shape.
bool is_far(const SourceInfo& source, const PolygonMatcher& matcher);

/// Boxes in the polygons' CRS beyond which no polygon can match, or nothing if that is not sure.
std::optional<std::vector<Box>> boxes_near(std::span<const SourceInfo> sources,
                                           const MatchOptions& options,
                                           const std::optional<Crs>& polygons_crs);

}  // namespace pinpoly
