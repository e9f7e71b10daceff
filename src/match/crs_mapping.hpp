#pragma once

#include "index/layout.hpp"
#include "io/crs/crs.hpp"
#include "io/crs/transformation.hpp"
#include "io/polygons/layer.hpp"
#include "support/log.hpp"

namespace pinpoly {

/// With `wrap`, joins the halves of polygons that cross longitude 180. Without it, warns of them.
void handle_antimeridian(PolygonLayer& layer, bool wrap, Warnings& warnings);

/// Counts of usable points that may be unmatched only because of their CRS.
struct CrsWarnings {
  uint64_t untransformed = 0;
  uint64_t beyond_180 = 0;
};

/// The inputs that share a CRS.
struct PointGroup {
  std::string name;  ///< Of the first input.
  std::optional<Crs> crs;
  std::optional<uint64_t> points;
  std::string crs_lack = "no CRS";
  bool alone = true;  ///< No input has another CRS, so the polygons may be moved into this one.
};

/// Brings points and polygons into one CRS. It transforms the polygons once where that is exact
/// enough, and otherwise transforms every point. Thread-safe once constructed.
class CrsMapping {
 public:
  /// The points of a chunk at which a missing datum grid is looked for.
  static constexpr size_t kDatumChecks = 16;

  /// `layer` must outlive this.
  CrsMapping(PointGroup group, const PolygonLayer& layer, bool wrap_longitude, Log& log);

  /// The polygons to index.
  const PolygonSet& polygons() const noexcept { return moved_ ? *moved_ : layer_->polygons; }
  /// The CRS of `polygons()`, and of the points after `apply`.
  const std::optional<Crs>& crs() const noexcept {
    return moves_points_ || !group_.crs ? layer_->crs : group_.crs;
  }
  bool transforms() const noexcept { return to_polygons_ != nullptr; }
  /// From the points' CRS to the layer's. Requires `transforms()`.
  const Transformation& transformation() const noexcept { return *to_polygons_; }
  bool moves_points() const noexcept { return moves_points_; }
  /// Whether `apply` has anything to do.
  bool reads_points() const noexcept { return moves_points_ || checks_longitudes_; }
  /// How a source's coordinates are stored after `apply`.
  PointCoding coding(const PointCoding& source) const noexcept {
    return moves_points() ? PointCoding() : source;
  }

  /// Takes a source's coordinates to `crs()`, in place.
  CrsWarnings apply(void* points, size_t count, const PointCoding& source) const;
  /// `p` is in the source's CRS.
  void warn_of_missing_grid(Point p, Warnings& warnings) const {
    if (to_polygons_) to_polygons_->warn_of_missing_grid(p, warnings);
  }
  /// Takes a point from `crs()` to the layer's own CRS.
  Point in_layer_crs(Point p) const {
    return to_polygons_ && !moves_points_ ? to_polygons_->forward(p) : p;
  }

  /// Explains why nothing matched. `extent` and `sample` are in the source's coordinates.
  std::string no_match_text(const std::string& name, const Box& extent,
                            std::span<const Point> sample, const IndexView& index) const;

 private:
  void choose_transformation(bool wrap_longitude, Log& log);
  std::string likely_cause(const Box& extent) const;

  const PolygonLayer* layer_;
  PointGroup group_;
  std::unique_ptr<Transformation> to_polygons_;
  std::optional<PolygonSet> moved_;
  bool moves_points_ = false;
  bool checks_longitudes_ = false;
};

}  // namespace pinpoly
