#include "match/segment_index.hpp"

#include <algorithm>
#include <atomic>
#include <bit>

#include "support/error.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

/// About the segments in a leaf.
constexpr size_t kLeafSegments = 4;
/// On an ellipsoid, segments are cut to this length, over which they are nearly straight in space.
constexpr double kLongestCurve = 20e3;

Vector3 operator-(const Vector3& a, const Vector3& b) noexcept {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
double dot(const Vector3& a, const Vector3& b) noexcept {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Point along(Point a, Point b, double t) noexcept { return t >= 1 ? b : Box{a, b}.at(t, t); }

void widen(SegmentsView::Bounds& box, const Vector3& min, const Vector3& max, double margin) {
  for (size_t k = 0; k < 3; ++k) {
    box.min[k] = std::min(box.min[k], min[k] - margin);
    box.max[k] = std::max(box.max[k], max[k] + margin);
  }
}

constexpr SegmentsView::Bounds kNoBounds{{Box::kFar, Box::kFar, Box::kFar},
                                         {-Box::kFar, -Box::kFar, -Box::kFar}};

/// Whether `visit(cell)` returns true for any cell of the grid under the box.
template <class Visit>
bool any_cell(const SegmentsView::Occupancy& grid, const Box& box, Visit visit) {
  const auto cell = [&](double at, double origin, uint32_t count) {
    return static_cast<uint32_t>(std::clamp((at - origin) * grid.cells_per_unit, 0.0, count - 1.0));
  };
  for (uint32_t y = cell(box.min.y, grid.origin.y, grid.rows);
       y <= cell(box.max.y, grid.origin.y, grid.rows); ++y) {
    for (uint32_t x = cell(box.min.x, grid.origin.x, grid.columns);
         x <= cell(box.max.x, grid.origin.x, grid.columns); ++x) {
      if (visit(y * grid.columns + x)) return true;
    }
  }
  return false;
}

}  // namespace

double GlobeRuler::to(Point a, Point b, double limit) const {
  // The closest point in space is the closest over the ground too, to far less than a millimetre.
  // Each step goes to the foot of the perpendicular on the tangent.
  const auto at = [&](double t) { return metric->cartesian(Box{a, b}.at(t, t)); };
  const Vector3 own = position();
  double t = 0.5;
  for (int step = 0; step < 6; ++step) {
    const Vector3 apart = own - at(t);
    const Vector3 tangent = at(t + 0.05) - at(t - 0.05);
    const double length = dot(tangent, tangent);
    const double next =
        length > 0 ? std::clamp(t + dot(apart, tangent) / length / 10, 0.0, 1.0) : 0;
    const double moved = std::abs(next - std::exchange(t, next)) * 10 * std::sqrt(length);
    if (std::sqrt(dot(apart, apart)) - 2 * moved > limit + 1e-6) return Box::kFar;
    if (moved < 1e-5) break;
  }
  return metric->distance(p, along(a, b, t));
}

SegmentIndex::SegmentIndex(const PolygonSet* polygons, const PathSet& paths,
                           std::span<const double> radii, std::optional<double> reach,
                           const Metric& metric)
    : radii_(radii.begin(), radii.end()) {
  for (int32_t shape = 0; polygons != nullptr && std::cmp_less(shape, polygons->size()); ++shape) {
    const uint32_t end = polygons->part_starts[polygons->polygon_starts[shape + 1]];
    for (uint32_t r = polygons->part_starts[polygons->polygon_starts[shape]]; r < end; ++r)
      add_path(polygons->ring(r), shape, false, metric);
  }
  for (int32_t shape = 0; shape + 1 < std::ssize(paths.shape_starts); ++shape) {
    const bool has_radius = !radii.empty() && radii[shape] > 0;
    if (has_radius || reach)
      paths.for_each_path(shape, [&](auto path) { add_path(path, shape, has_radius, metric); });
  }
  if (vertices_.size() > INT32_MAX)
    throw Error("a layer has over 2^31 vertices, which is the limit for distances");
  if (runs_.empty()) return;

  const size_t leaves =
      std::bit_floor(std::max<size_t>(runs_.size() / (metric.geographic() ? kLeafSegments : 1), 1));
  nodes_.resize(2 * leaves);
  view_ = {vertices_.data(),
           runs_.data(),
           nodes_.data(),
           radii_.data(),
           static_cast<uint32_t>(runs_.size()),
           static_cast<uint32_t>(std::countr_zero(leaves)),
           reach.value_or(0)};
  std::vector<std::pair<Bounds, Run>> boxed(runs_.size());
  parallel_for(runs_.size(), [&](size_t i) { boxed[i] = {bounds_of(runs_[i], metric), runs_[i]}; });
  build(0, 0, boxed);
  if (!metric.geographic()) mark_cells(metric.metres_per_unit());
}

void SegmentIndex::add_path(std::span<const Point> path, int32_t shape, bool has_radius,
                            const Metric& metric) {
  const std::array point{path.front(), path.front()};
  if (path.size() == 1) path = point;
  const auto add_runs = [&](std::span<const Point> vertices, size_t most) {
    for (size_t i = 0; i + 1 < vertices.size(); i += most) {
      runs_.push_back({static_cast<uint32_t>(vertices_.size() + i),
                       static_cast<uint16_t>(std::min(most, vertices.size() - 1 - i)), has_radius,
                       shape});
    }
    vertices_.insert(vertices_.end(), vertices.begin(), vertices.end());
  };
  if (!metric.geographic()) return add_runs(path, kLeafSegments);
  std::vector<Point> pieces;
  for (size_t i = 1; i < path.size(); ++i) {
    // A segment that two shapes share must be cut at the same places.
    const auto [a, b] = std::minmax(path[i - 1], path[i], [](Point p, Point q) {
      return std::tie(p.x, p.y) < std::tie(q.x, q.y);
    });
    const double span = std::hypot(b.x - a.x, b.y - a.y) * metric.metres_per_unit();
    const int count = static_cast<int>(std::min(span / kLongestCurve, 4000.0)) + 1;
    pieces.clear();
    for (int k = 0; k <= count; ++k) pieces.push_back(along(a, b, 1.0 * k / count));
    add_runs(pieces, 1);
  }
}

double SegmentIndex::radius_of(const Run& run) const noexcept {
  return run.has_radius ? radii_[run.shape] : 0;
}

SegmentIndex::Bounds SegmentIndex::bounds_of(const Run& run, const Metric& metric) const {
  const auto vertices = std::span(vertices_).subspan(run.first_vertex, run.segments + 1);
  // A curve bulges from its chord, and the rest covers rounding.
  const double span = metric.geographic() ? std::hypot(vertices[1].x - vertices[0].x,
                                                       vertices[1].y - vertices[0].y) *
                                                metric.metres_per_unit()
                                          : 0;
  Bounds box = kNoBounds;
  for (const Point vertex : vertices) {
    const Vector3 at = metric.cartesian(vertex);
    widen(box, at, at,
          radius_of(run) * (1 + 1e-12) + span * span / 1e7 + std::sqrt(dot(at, at)) * 1e-14);
  }
  return box;
}

void SegmentIndex::build(uint32_t level, uint32_t number, std::span<std::pair<Bounds, Run>> boxed) {
  const uint32_t first = view_.first_run(level, number);
  const auto own = boxed.subspan(first, view_.first_run(level, number + 1) - first);
  Bounds& all = nodes_[(1U << level) + number] = kNoBounds;
  for (const auto& entry : own) widen(all, entry.first.min, entry.first.max, 0);
  if (level == view_.depth) {
    std::ranges::transform(own, runs_.begin() + first, &std::pair<Bounds, Run>::second);
    return;
  }
  const Vector3 size = all.max - all.min;
  const size_t axis = std::ranges::max_element(size) - size.begin();
  std::ranges::nth_element(
      own, own.begin() + (view_.first_run(level + 1, 2 * number + 1) - first), {},
      [&](const auto& entry) { return entry.first.min[axis] + entry.first.max[axis]; });
  const auto half = [&](size_t i) { build(level + 1, 2 * number + i, boxed); };
  own.size() > 10'000 ? parallel_for(2, half) : (half(0), half(1));
}

void SegmentIndex::mark_cells(double metres_per_unit) {
  double widest = 0;
  double length = 0;
  for (const Run& run : runs_) {
    widest = std::max(widest, radius_of(run));
    for (const Point* at = &vertices_[run.first_vertex];
         at < &vertices_[run.first_vertex] + run.segments; ++at)
      length += std::abs(at[1].x - at[0].x) + std::abs(at[1].y - at[0].y);
  }
  const double margin = (widest + view_.reach) / metres_per_unit;
  const Box all = pinpoly::bounds_of(vertices_).widened(margin * 1.01);
  // The cells are few enough to stay mostly in a cache, and large enough for a segment to mark few.
  const double cells = std::clamp(256.0 * static_cast<double>(runs_.size()), 0x1p16, 0x1p27);
  const double side = std::max({std::sqrt(all.width() * all.height() / cells),
                                std::max(all.width(), all.height()) / 0x1p15, margin / 2,
                                length / (32.0 * static_cast<double>(runs_.size()) + 1e5)});
  if (!(side > 1e-9 * (std::abs(all.min.x) + std::abs(all.min.y))) || !std::isfinite(side)) return;
  SegmentsView::Occupancy& grid = view_.occupancy;
  grid = {nullptr, all.widened(side).min, 1 / side, static_cast<uint32_t>(all.width() / side) + 3,
          static_cast<uint32_t>(all.height() / side) + 3};
  cells_.resize(size_t{grid.columns} * grid.rows / 32 + 1);
  grid.bits = cells_.data();
  parallel_for_each(runs_, [&](const Run& run) {
    const double own = (radius_of(run) + view_.reach) / metres_per_unit + side / 1000;
    for (const Point* at = &vertices_[run.first_vertex];
         at < &vertices_[run.first_vertex] + run.segments; ++at) {
      const int pieces =
          static_cast<int>(std::max(std::abs(at[1].x - at[0].x), std::abs(at[1].y - at[0].y)) /
                           side) +
          1;
      for (int k = 0; k < pieces; ++k) {
        const std::array ends{along(at[0], at[1], 1.0 * k / pieces),
                              along(at[0], at[1], (k + 1.0) / pieces)};
        any_cell(grid, pinpoly::bounds_of(ends).widened(own), [&](uint32_t cell) {
          const std::atomic_ref word(cells_[cell / 32]);
          if (((word.load(std::memory_order_relaxed) >> (cell % 32)) & 1) == 0)
            word.fetch_or(1U << (cell % 32), std::memory_order_relaxed);
          return false;
        });
      }
    }
  });
}

bool SegmentIndex::may_touch(const Box& box) const noexcept {
  if (cells_.empty()) return !runs_.empty();
  return box.empty() || any_cell(view_.occupancy, box, [&](uint32_t cell) {
           return ((cells_[cell / 32] >> (cell % 32)) & 1) != 0;
         });
}

SegmentsView SegmentIndex::uploaded(const Upload& upload) const {
  SegmentsView copy = view_;
  upload(copy.vertices, vertices_.size());
  upload(copy.runs, runs_.size());
  upload(copy.nodes, nodes_.size());
  upload(copy.radii, radii_.size());
  upload(copy.occupancy.bits, cells_.size());
  return copy;
}

}  // namespace pinpoly
