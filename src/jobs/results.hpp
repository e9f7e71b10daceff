#pragma once

#include <string>
#include <vector>

#include "io/las/record_editor.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/plan.hpp"

namespace pinpoly {

/// What a point gets from its polygon: columns and a class. Thread-safe.
class Results {
 public:
  static constexpr int16_t kGroundClass = 2;
  // In `ground` these take the place of polygons.
  static constexpr int32_t kGround = 0;
  static constexpr int32_t kNoLongerGround = 1;

  /// All three must outlive this.
  Results(const Plan& plan, const PolygonLayer& layer, Warnings& warnings);

  /// `polygon_id`, unless the plan only edits points, then each `--field`, then any distance and
  /// height above ground. None for `clip` and `ground`.
  const NewColumns& columns() const noexcept { return columns_; }
  /// Throws if a class or flag does not fit in `format`. `points` names the file.
  las::Edits lidar_edits(const std::string& points, laz::PointFormat format) const;

 private:
  const Plan* plan_;
  const PolygonLayer* layer_;
  Warnings* warnings_;
  NewColumns columns_;
};

}  // namespace pinpoly
