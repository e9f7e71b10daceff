#pragma once

#include <optional>
#include <string>

#include "io/crs/transformation.hpp"
#include "io/points/source.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/job.hpp"

namespace pinpoly {

/// Brings points and polygons into one CRS: by moving the polygons once if that can be right, and
/// otherwise by moving every point.
class Alignment {
 public:
  /// `layer` must outlive this. `points_crs` overrides the source's own.
  Alignment(const SourceInfo& source, const std::string& points_crs, const PolygonLayer& layer,
            Warnings& warnings, const Host& host);

  /// The polygons to index.
  const PolygonSet& polygons() const noexcept { return moved_ ? *moved_ : layer_->polygons; }
  bool moves_points() const noexcept { return to_polygons_ && !moved_; }
  /// How the backend gets the coordinates.
  PointCoding coding() const noexcept { return moves_points() ? PointCoding() : source_coding_; }

  /// Turns a source's coordinates into `coding()`, in place, and returns how many usable ones
  /// could not be transformed. Thread-safe.
  size_t align(void* points, size_t count) const;

  /// Explains why nothing matched. `extent` is that of the points as the source gave them.
  std::string no_match_text(const Box& extent) const;

 private:
  const char* likely_cause(const Box& extent) const;

  const PolygonLayer* layer_;
  std::string source_name_;
  PointCoding source_coding_;
  std::optional<Crs> points_crs_;
  std::unique_ptr<Transformation> to_polygons_;
  std::optional<PolygonSet> moved_;
};

std::string describe(const Box& box);

}  // namespace pinpoly
