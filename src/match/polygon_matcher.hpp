#pragma once

#include "index/match.hpp"
#include "index/polygon_index.hpp"
#include "io/points/source.hpp"
#include "io/polygons/nearest.hpp"
#include "match/crs_mapping.hpp"

namespace pinpoly {

struct MatchOptions {
  Boundary boundary = Boundary::inside;
  Overlap overlap = Overlap::first;
  bool wrap_longitude = false;
  double buffer = 0;              ///< In metres.
  std::optional<double> nearest;  ///< In metres.
  // The attributes that hold each polygon's range of heights. Empty for no limit.
  std::string z_min_from;
  std::string z_max_from;
  /// The polygons were typed on the command line, so without a CRS they are in that of the points.
  bool in_points_crs = false;

  bool has_height_ranges() const noexcept { return !z_min_from.empty() || !z_max_from.empty(); }
};

/// Points in the CRS of the index, and their polygons. It owns only the distances.
struct PointBatch {
  void* points = nullptr;
  PointCoding coding;
  size_t count = 0;
  int32_t* ids = nullptr;           ///< A position in the layer, kNoPolygon or kSeveralPolygons.
  const double* heights = nullptr;  ///< Needed if the polygons have ranges of heights.
  const uint8_t* flags = nullptr;  ///< 0 for a point that a filter left out. Null if there is none.
  Buffer<double> distances;        ///< In metres, under MatchOptions::nearest.

  Point position(size_t i) const noexcept { return point_at(points, coding, i); }
  bool chosen(size_t i) const noexcept { return flags == nullptr || flags[i] != 0; }
  std::span<int32_t> polygons() const noexcept { return {ids, count}; }
};

/// A layer that is ready for points: buffered, in a common CRS, and indexed. It needs no file or
/// job, and never changes, so any number of threads may use it.
class PolygonMatcher {
 public:
  /// `sources` give the CRSs and the numbers of the points that will come. A layer without a path
  /// stands for no polygons, and then the points are only brought into one CRS.
  PolygonMatcher(PolygonLayer layer, const MatchOptions& options,
                 std::span<const SourceInfo> sources, Log& log);
  PolygonMatcher(const PolygonMatcher&) = delete;
  PolygonMatcher& operator=(const PolygonMatcher&) = delete;

  const PolygonLayer& layer() const noexcept { return layer_; }
  /// The polygons as the file has them, before any buffer.
  const PolygonSet& original() const noexcept { return original_ ? *original_ : layer_.polygons; }
  const PolygonIndex& index() const noexcept { return *index_; }
  MatchRules rules() const noexcept { return rules_; }
  bool finds_nearest() const noexcept { return nearest_ != nullptr; }
  /// The mapping for points of this CRS. Any other CRS gets that of the first source.
  const CrsMapping& mapping(const std::string& crs = "") const;
  /// A test that is false for a box in which no point can match. Empty if there is no such test.
  std::function<bool(const Box&)> may_match(const CrsMapping& mapping) const;

  /// Turns the ids that the index gave into the final ones: leaves out the points that are not
  /// chosen, applies the ranges of heights, and finds the nearest polygon. Returns how many match.
  size_t refine(const CrsMapping& mapping, PointBatch& batch) const;

 private:
  void shape_polygons(const std::optional<Crs>& points_crs, Log& log);
  void read_ranges();
  void find_nearest(const CrsMapping& mapping, PointBatch& batch) const;

  MatchOptions options_;
  PolygonLayer layer_;
  std::optional<PolygonSet> original_;
  std::optional<Metric> metric_;
  std::vector<HeightRange> ranges_;
  MatchRules rules_;
  std::vector<CrsMapping> mappings_;
  std::map<std::string, size_t> by_crs_;  ///< Positions in `mappings_`, by SourceInfo::crs.
  std::unique_ptr<PolygonIndex> index_;
  std::unique_ptr<NearestIndex> nearest_;
};

}  // namespace pinpoly
