// Chooses each cell's neighbourhood, and estimates its height from that. For any executor of
// iteration.hpp.
#pragma once

#include "terrain/kriging.hpp"

namespace pinpoly::terrain {

struct CentreEstimate {
  /// A cell's neighbourhood is the smallest square around it that has kFewest centroids, on all
  /// four sides. It stops growing at kEnough centroids, or at the radius of the margin.
  static constexpr int kFewest = 9;
  static constexpr int kEnough = 24;
  static_assert(kEnough + 8 * Centroids::kMargin <= Neighbourhood::kMost);

  Centroids all;
  Plane<double> heights;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    heights(x, y) = height_at(x + Centroids::kMargin, y + Centroids::kMargin);
  }

 private:
  PINPOLY_INLINE double height_at(int x, int y) const noexcept {
    constexpr double kNone = std::numeric_limits<double>::quiet_NaN();
    if (all.wanted(x, y) == 0) return kNone;
    const int radius = radius_for(x, y);
    const bool interpolates = count_around(x, y, 1) > 0 || surround(x, y, radius);
    // Relaxation would level a slope at the outer edge, so there a plane that fits goes on.
    const bool at_edge = all.wanted(x - radius, y) == 0 || all.wanted(x + radius, y) == 0 ||
                         all.wanted(x, y - radius) == 0 || all.wanted(x, y + radius) == 0;
    if (!interpolates && !at_edge) return kNone;
    Neighbourhood near(&all.cells(x, y), all.cells.size.width);
    for (int v = -radius; v <= radius; ++v) {
      for (int u = -radius; u <= radius; ++u) {
        near.steps[near.size] = {static_cast<int8_t>(u), static_cast<int8_t>(v)};
        near.size += all.cells(x + u, y + v).count > 0 ? 1 : 0;
      }
    }
    if (near.size == 0) return kNone;
    const Estimate estimate = estimate_height(near);
    return interpolates || estimate.is_planar ? estimate.height : kNone;
  }

  PINPOLY_INLINE int radius_for(int x, int y) const noexcept {
    int radius = 1;
    for (; radius < Centroids::kMargin; ++radius) {
      const int found = count_around(x, y, radius);
      if (found >= kEnough || (found >= kFewest && surround(x, y, radius))) break;
    }
    return radius;
  }

  /// Whether each quadrant around the cell has a centroid.
  PINPOLY_INLINE bool surround(int x, int y, int radius) const noexcept {
    return count(x + 1, y, radius, radius + 1) > 0 &&
           count(x - radius, y + 1, radius + 1, radius) > 0 &&
           count(x - radius, y - radius, radius, radius + 1) > 0 &&
           count(x, y - radius, radius + 1, radius) > 0;
  }

  PINPOLY_INLINE int count_around(int x, int y, int radius) const noexcept {
    return count(x - radius, y - radius, 2 * radius + 1, 2 * radius + 1);
  }
  PINPOLY_INLINE int count(int x, int y, int width, int height) const noexcept {
    return all.before(x + width, y + height) - all.before(x, y + height) -
           all.before(x + width, y) + all.before(x, y);
  }
};

template <class Executor>
void estimate(Executor& executor, const Centroids& centroids, Plane<double> heights) {
  const auto cells = executor.upload(centroids.cells);
  const auto before = executor.upload(centroids.before);
  const auto wanted = executor.upload(centroids.wanted);
  const auto result = executor.template make<double>(heights.size);
  executor.each(heights.size, CentreEstimate{{cells, before, wanted}, result});
  executor.download(Plane<double>(result), heights);
}

}  // namespace pinpoly::terrain
