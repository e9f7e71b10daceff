#pragma once

#include <optional>
#include <string>

#include "io/crs/transformation.hpp"
#include "io/points/source.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/classify.hpp"

namespace pinpoly {

/// With `wrap`, makes polygons that cross longitude 180 whole. Without it, warns of them.
void mind_the_seam(PolygonLayer& layer, bool wrap, Warnings& warnings);

/// Usable points that may be unmatched for the wrong reason.
struct Doubts {
  uint64_t untransformed = 0;
  uint64_t beyond_seam = 0;
};

/// Brings points and polygons into one CRS: by moving the polygons once if that can be right, and
/// otherwise by moving every point.
class Alignment {
 public:
  /// `layer` must outlive this.
  Alignment(const SourceInfo& source, const ClassifyPlan& plan, const PolygonLayer& layer,
            Warnings& warnings, const Host& host);

  /// The polygons to index.
  const PolygonSet& polygons() const noexcept { return moved_ ? *moved_ : layer_->polygons; }
  bool moves_points() const noexcept { return moves_points_; }
  /// How the backend gets the coordinates.
  PointCoding coding() const noexcept { return moves_points() ? PointCoding() : source_coding_; }

  /// Turns a source's coordinates into `coding()`, in place. Thread-safe.
  Doubts align(void* points, size_t count) const;

  /// Explains why nothing matched. `extent` and `sample` are of the points as the source gave them.
  std::string no_match_text(const Box& extent, std::span<const Point> sample,
                            const IndexView& index) const;

 private:
  void choose_route(const SourceInfo& source, const ClassifyPlan& plan, Warnings& warnings,
                    const Host& host);
  const char* likely_cause(const Box& extent) const;

  const PolygonLayer* layer_;
  std::string source_name_;
  PointCoding source_coding_;
  std::optional<Crs> points_crs_;
  std::unique_ptr<Transformation> to_polygons_;
  std::optional<PolygonSet> moved_;
  bool moves_points_ = false;
  bool watches_seam_ = false;
};

std::string describe(const Box& box);

}  // namespace pinpoly
