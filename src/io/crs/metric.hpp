#pragma once

#include <array>
#include <memory>
#include <optional>

#include "geometry/point.hpp"
#include "io/crs/crs.hpp"

struct geod_geodesic;  // NOLINT(readability-identifier-naming): PROJ's name

namespace pinpoly {

using Vector3 = std::array<double, 3>;

/// What coordinates mean in metres: a plane with a unit, or angles on an ellipsoid. Thread-safe.
class Metric {
 public:
  /// Without a CRS, a unit is a metre.
  explicit Metric(const std::optional<Crs>& crs);

  bool geographic() const noexcept { return geodesic_ != nullptr; }
  /// The most metres that one unit spans.
  double metres_per_unit() const noexcept { return metres_per_unit_; }
  /// In the plane, or along the geodesic.
  double distance(Point a, Point b) const noexcept;
  /// A position in space, in metres. No way over the ground is shorter than the straight one there.
  Vector3 cartesian(Point p) const noexcept;

  // For curved ground: a map in metres on which distances and directions from `centre` are true.
  Point to_local(Point centre, Point p) const noexcept;
  /// The longitude stays near the centre's, and so may pass 180.
  Point from_local(Point centre, Point local) const noexcept;
  /// 1, unless the angles are in another unit.
  double degrees_per_unit() const noexcept { return degrees_per_unit_; }

 private:
  double metres_per_unit_ = 1;
  double degrees_per_unit_ = 1;
  std::shared_ptr<const geod_geodesic> geodesic_;
};

/// Whether an edge runs along the border of a world map in degrees, and so is no true boundary.
bool on_map_border(Point a, Point b) noexcept;

/// How many times longer a projected CRS draws a distance near `p` than it is, at worst.
double map_scale(const Crs& crs, Point p);

}  // namespace pinpoly
