#pragma once

#include <map>

#include "index/polygon_index.hpp"
#include "io/polygons/nearest.hpp"
#include "jobs/passage.hpp"

namespace pinpoly {

/// The query that reads all the fields which the plan needs.
LayerQuery layer_query(const Plan& plan);

/// The polygons of a job, ready for points: loaded, widened, aligned and indexed. Thread-safe.
class Matcher {
 public:
  enum class Use : uint8_t {
    all,
    near_sources,  ///< Polygons far from the sources' claimed bounds may be left out.
    attributes,    ///< No point will come, so only `layer` and `drawn` work.
  };

  Matcher(Context& context, std::span<const SourceInfo> sources, Use use);

  const PolygonLayer& layer() const noexcept { return layer_; }
  /// As the file has them, whatever has been done to those of `layer`.
  const PolygonSet& drawn() const noexcept { return drawn_ ? *drawn_ : layer_.polygons; }
  const PolygonIndex& index() const noexcept { return *index_; }
  MatchRules rules() const noexcept { return rules_; }
  bool finds_nearest() const noexcept { return nearest_ != nullptr; }
  const CrsMapping& alignment(const SourceInfo& source) const {
    return *alignments_.at(source.crs);
  }
  /// One whose polygons are those of the index.
  const CrsMapping& any_alignment() const { return *alignments_.begin()->second; }
  /// For ChunkPlan.
  std::function<bool(const Box&)> may_match(const CrsMapping& alignment) const;

  /// Turns the backend's answers into the job's: leaves out the points that are not chosen, applies
  /// the polygons' ranges and looks for the nearest polygon. Then counts the matches.
  void settle(Passage& passage) const;

 private:
  void shape_polygons(Context& context, const std::optional<Crs>& points_crs);
  void read_ranges(const PointChoice& choice);
  void apply_ranges(Passage& passage) const;
  void find_nearest(Passage& passage) const;

  const Plan* plan_;
  PolygonLayer layer_;
  std::optional<PolygonSet> drawn_;
  std::optional<Ground> ground_;
  std::vector<HeightRange> ranges_;
  MatchRules rules_;
  std::map<std::string, std::shared_ptr<const CrsMapping>> alignments_;  ///< By SourceInfo::crs.
  std::unique_ptr<PolygonIndex> index_;
  std::unique_ptr<NearestIndex> nearest_;
};

}  // namespace pinpoly
