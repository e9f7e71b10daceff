// Applies height ranges and the overlap rule to the polygons around a point. Host and device.
#pragma once

#include "index/locate.hpp"

namespace pinpoly {

/// The heights that a polygon admits, both ends included.
struct HeightRange {
  double low;
  double high;
};

struct MatchRules {
  /// One for each polygon, or null. Ranges need an index with `keep_overlaps`, since a point
  /// outside one polygon's range may still match a polygon of lower precedence.
  const HeightRange* ranges = nullptr;
  /// A point matches every polygon that contains it, and not only the first.
  bool every = false;

  PINPOLY_HOST_DEVICE bool admits(int32_t polygon, double height) const noexcept {
    return ranges == nullptr || (height >= ranges[polygon].low && height <= ranges[polygon].high);
  }
};

/// Gives `visit` the point's polygons, in order of precedence. `answer` is that of `locate`, and
/// `position()` is called only if it is kSeveralPolygons.
template <class Position, class Visit>
PINPOLY_HOST_DEVICE void for_each_match(const IndexView& index, MatchRules rules, int32_t answer,
                                        Position position, double height, Visit visit) {
  if (answer >= 0 && rules.admits(answer, height)) visit(answer);
  if (answer != kSeveralPolygons) return;
  const Point p = position();
  Site site{};
  DoubleReader::site(index.lattice, p, site);
  visit_containing(index, finest_cell(index, site), site, p, [&](int32_t polygon) {
    if (!rules.admits(polygon, height)) return true;
    visit(polygon);
    return rules.every;
  });
}

/// Narrows `locate`'s answer to the polygons that admit the height.
PINPOLY_HOST_DEVICE inline int32_t admitted(const IndexView& index, MatchRules rules,
                                            int32_t answer, Point position, double height) {
  int32_t found = kNoPolygon;
  for_each_match(
      index, rules, answer, [&] { return position; }, height,
      [&](int32_t polygon) { found = found == kNoPolygon ? polygon : kSeveralPolygons; });
  return found;
}

}  // namespace pinpoly
