#pragma once

#include "geometry/path_set.hpp"
#include "geometry/polygon_set.hpp"
#include "index/segments.hpp"
#include "io/crs/metric.hpp"
#include "support/upload.hpp"

namespace pinpoly {

/// The twin of PlaneRuler for longitude and latitude.
struct GlobeRuler {
  Point p;
  const Metric* metric;

  Vector3 position() const noexcept { return metric->cartesian(p); }
  double to(Point a, Point b, double limit) const;
};

/// Builds and owns the tree that a SegmentsView shows. Immutable, and thread-safe.
class SegmentIndex {
 public:
  SegmentIndex() = default;
  /// Takes the edges of `polygons`, which may be null, and the paths. `radii` has one for each
  /// shape, or none, and applies to paths alone. With a `reach` of nothing, paths without a radius
  /// are left out.
  SegmentIndex(const PolygonSet* polygons, const PathSet& paths, std::span<const double> radii,
               std::optional<double> reach, const Metric& metric);
  SegmentIndex(SegmentIndex&&) = default;
  SegmentIndex& operator=(SegmentIndex&&) = default;

  const SegmentsView& view() const noexcept { return view_; }
  SegmentsView uploaded(const Upload& upload) const;
  /// False only if nothing is found from any position in the box.
  bool may_touch(const Box& box) const noexcept;

 private:
  using Run = SegmentsView::Run;
  using Bounds = SegmentsView::Bounds;

  void add_path(std::span<const Point> path, int32_t shape, bool has_radius, const Metric& metric);
  double radius_of(const Run& run) const noexcept;
  Bounds bounds_of(const Run& run, const Metric& metric) const;
  void build(uint32_t level, uint32_t number, std::span<std::pair<Bounds, Run>> boxed);
  void mark_cells(double metres_per_unit);

  std::vector<Point> vertices_;
  std::vector<Run> runs_;
  std::vector<Bounds> nodes_;
  std::vector<double> radii_;
  std::vector<uint32_t> cells_;
  SegmentsView view_;
};

}  // namespace pinpoly
