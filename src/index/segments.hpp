// Finds the lines and points near a position, by true distances. Host and device.
//
// A bounding-volume tree lies over short runs of segments. It is in three dimensions, so that on an
// ellipsoid the poles and longitude 180 need no special case. A point is a segment of no length.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "geometry/point.hpp"

namespace pinpoly {

/// The square root of x^2 + y^2, to within the last digit. std::hypot differs between the host and
/// the device. The correction is the unfused one of Borges, "An improved algorithm for hypot(a,b)".
PINPOLY_HOST_DEVICE inline double length_of(double x, double y) noexcept {
  const double a = std::max(std::abs(x), std::abs(y));
  const double b = std::min(std::abs(x), std::abs(y));
  const double root = std::sqrt(a * a + b * b);
  if (root == 0) return a;
  const bool alike = root <= 2 * b;
  const double over = root - (alike ? b : a);
  const double excess = alike ? a * (2 * over - a) + (over - 2 * (a - b)) * over
                              : 2 * over * (a - 2 * b) + ((4 * over - b) * b + over * over);
  return root - excess / (2 * root);
}

/// Measures from one position in a projected CRS. The host has a twin for the ellipsoid.
struct PlaneRuler {
  Point p;
  double metres_per_unit;

  PINPOLY_HOST_DEVICE Vector3 position() const noexcept {
    return {p.x * metres_per_unit, p.y * metres_per_unit, 0};
  }
  /// The metres to a segment. Any value above `limit` may stand for another such value.
  PINPOLY_HOST_DEVICE double to(Point a, Point b, double /*limit*/) const noexcept {
    const Point d{b.x - a.x, b.y - a.y};
    const double t = (p.x - a.x) * d.x + (p.y - a.y) * d.y;
    const double length = d.x * d.x + d.y * d.y;
    const Point end = t <= 0 ? a : b;
    if (t <= 0 || t >= length) return length_of(end.x - p.x, end.y - p.y) * metres_per_unit;
    return std::abs((p.x - a.x) * d.y - (p.y - a.y) * d.x) / std::sqrt(length) * metres_per_unit;
  }
};

/// Pointers to a tree, in host or in device memory. It owns nothing.
struct SegmentsView {
  /// Some consecutive segments of one path.
  struct Run {
    uint32_t first_vertex;
    uint16_t segments;
    bool has_radius;  ///< A polygon's edges have none, since its buffer is drawn.
    int32_t shape;
  };
  struct Bounds {
    Vector3 min;
    Vector3 max;
  };
  /// A bit for each cell of a grid, set if any position in it may be near enough to a segment. It
  /// settles most points without the tree.
  struct Occupancy {
    const uint32_t* bits = nullptr;
    Point origin{};
    double cells_per_unit = 0;
    uint32_t columns = 0;
    uint32_t rows = 0;

    PINPOLY_INLINE bool excludes(Point p) const noexcept {
      if (bits == nullptr) return false;
      const double x = (p.x - origin.x) * cells_per_unit;
      const double y = (p.y - origin.y) * cells_per_unit;
      if (!(x >= 0 && x < columns && y >= 0 && y < rows)) return true;
      const uint32_t cell = static_cast<uint32_t>(y) * columns + static_cast<uint32_t>(x);
      return ((bits[cell / 32] >> (cell % 32)) & 1) == 0;
    }
  };

  const Point* vertices = nullptr;
  const Run* runs = nullptr;
  /// The children of node i are 2i and 2i + 1. Each box is widened by its shapes' radii.
  const Bounds* nodes = nullptr;
  const double* radii = nullptr;  ///< For each shape, in metres.
  uint32_t run_count = 0;
  uint32_t depth = 0;  ///< Of all leaves.
  double reach = 0;    ///< Nothing is found farther than this beyond its radius.
  Occupancy occupancy;

  /// The first run of the node that is `number`th among those at its level.
  PINPOLY_HOST_DEVICE uint32_t first_run(uint32_t level, uint32_t number) const noexcept {
    return static_cast<uint32_t>(uint64_t{number} * run_count >> level);
  }

  /// Calls `visit(shape, metres)` for each segment that is at most `limit` beyond its shape's
  /// radius, in no order. `metres` is negative within the radius. `visit` may lower `limit`.
  template <class Ruler, class Visit>
  PINPOLY_HOST_DEVICE void search(const Ruler& ruler, const double& limit, Visit visit) const {
    if (run_count == 0 || occupancy.excludes(ruler.p) || !std::isfinite(ruler.p.x + ruler.p.y))
      return;
    const Vector3 position = ruler.position();
    const auto squared_gap = [&](uint32_t node) {
      double sum = 0;
      for (size_t k = 0; k < 3; ++k) {
        const double beyond =
            std::max(nodes[node].min[k] - position[k], position[k] - nodes[node].max[k]);
        const double gap = std::max(beyond, 0.0);
        sum += gap * gap;
      }
      return sum;
    };
    const auto too_far = [&](double gap) { return gap > limit * limit * (1 + 1e-12); };
    // A bit for each level says that the other child there is still to be tried, so there is no
    // stack.
    uint32_t waiting = 0;
    for (uint32_t node = 1;;) {
      if (node >> depth == 0) {
        const double left = squared_gap(2 * node);
        const double right = squared_gap(2 * node + 1);
        if (!too_far(std::min(left, right))) {
          node = 2 * node + (right < left ? 1 : 0);
          waiting = 2 * waiting + (too_far(std::max(left, right)) ? 0 : 1);
          continue;
        }
      } else {
        const uint32_t leaf = node - (1U << depth);
        for (uint32_t run = first_run(depth, leaf); run < first_run(depth, leaf + 1); ++run)
          measure(runs[run], ruler, limit, visit);
      }
      do {
        if (waiting == 0) return;
        for (; waiting % 2 == 0; waiting /= 2) node /= 2;
        node ^= 1;
        waiting ^= 1;
      } while (too_far(squared_gap(node)));
    }
  }

 private:
  template <class Ruler, class Visit>
  PINPOLY_HOST_DEVICE void measure(Run run, const Ruler& ruler, const double& limit,
                                   Visit& visit) const {
    const double radius = run.has_radius ? radii[run.shape] : 0;
    for (const Point* at = vertices + run.first_vertex; run.segments-- > 0; ++at) {
      // A segment that two shapes share must give both the same distance.
      const bool turned = at[1].x < at[0].x || (at[1].x == at[0].x && at[1].y < at[0].y);
      const double metres =
          ruler.to(at[turned ? 1 : 0], at[turned ? 0 : 1], limit + radius) - radius;
      if (metres <= limit) visit(run.shape, metres);
    }
  }
};

}  // namespace pinpoly
