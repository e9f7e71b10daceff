#pragma once

#include <optional>
#include <string>

#include "index/layout.hpp"
#include "io/crs/transformation.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/context.hpp"

namespace pinpoly {

/// With `wrap`, makes polygons that cross longitude 180 whole. Without it, warns of them.
void mind_the_seam(PolygonLayer& layer, bool wrap, Warnings& warnings);

/// Usable points that may be unmatched for the wrong reason.
struct CrsWarnings {
  uint64_t untransformed = 0;
  uint64_t beyond_seam = 0;
};

/// The inputs that share a CRS.
struct PointGroup {
  std::string name;  ///< Of the first.
  std::optional<Crs> crs;
  std::optional<uint64_t> points;
  /// No input has another CRS, so the polygons may come to this one.
  bool alone = true;
};

/// Brings points and polygons into one CRS: by moving the polygons once if that can be right, and
/// otherwise by moving every point.
class CrsMapping {
 public:
  /// `layer` must outlive this.
  CrsMapping(PointGroup group, const PolygonLayer& layer, Context& context);

  /// The polygons to index.
  const PolygonSet& polygons() const noexcept { return moved_ ? *moved_ : layer_->polygons; }
  /// Theirs, and that of the aligned points.
  const std::optional<Crs>& crs() const noexcept {
    return moves_points_ || !group_.crs ? layer_->crs : group_.crs;
  }
  bool transforms() const noexcept { return to_polygons_ != nullptr; }
  bool moves_points() const noexcept { return moves_points_; }
  /// Whether `align` has anything to do.
  bool looks_at_points() const noexcept { return moves_points_ || watches_seam_; }
  /// How the backend gets the coordinates.
  PointCoding coding(const PointCoding& source) const noexcept {
    return moves_points() ? PointCoding() : source;
  }

  /// Turns a source's coordinates into `coding(source)`, in place. Thread-safe.
  CrsWarnings align(void* points, size_t count, const PointCoding& source) const;
  /// Takes an aligned point to the layer's own CRS. Thread-safe.
  Point in_layer_crs(Point p) const {
    return to_polygons_ && !moves_points_ ? to_polygons_->forward(p) : p;
  }

  /// Explains why nothing matched. `extent` and `sample` are of the points as the source gave them.
  std::string no_match_text(const std::string& name, const Box& extent,
                            std::span<const Point> sample, const IndexView& index) const;

 private:
  void choose_route(Context& context);
  const char* likely_cause(const Box& extent) const;

  const PolygonLayer* layer_;
  PointGroup group_;
  std::unique_ptr<Transformation> to_polygons_;
  std::optional<PolygonSet> moved_;
  bool moves_points_ = false;
  bool watches_seam_ = false;
};

std::string describe(const Box& box);

}  // namespace pinpoly
