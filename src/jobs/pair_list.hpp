#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "index/match.hpp"

namespace pinpoly {

/// Turns a chunk's answers from an index with `all_holders` into pairs of point and polygon, a
/// bounded number at a time.
///
/// The backend has settled each point with one polygon or none. For the others the pairs are found
/// here: writing a pair's row costs more than finding it, and no buffer has to guess their number.
class PairList {
 public:
  /// All the arrays must stay as they are until `done`. A point in no polygon gives one pair.
  /// `heights` has one for each point if there are `ranges`, which have one for each polygon.
  void start(const IndexView& index, const PointCoding& coding, const void* points,
             std::span<const int32_t> answers, const HeightRange* ranges = nullptr,
             const double* heights = nullptr);
  /// Replaces `points` and `ids` with the next pairs: at least one, if any is left.
  void advance(size_t most);

  bool done() const noexcept { return next_ == answers_.size() && taken_ == holders_.size(); }

  std::vector<uint32_t> points;
  std::vector<int32_t> ids;
  /// The first of `points` ended the pairs before, too.
  bool resumes = false;

 private:
  const IndexView* index_ = nullptr;
  PointCoding coding_;
  const void* coordinates_ = nullptr;
  std::span<const int32_t> answers_;
  const HeightRange* ranges_ = nullptr;
  const double* heights_ = nullptr;
  size_t next_ = 0;
  std::vector<int32_t> holders_;  ///< Of point `next_ - 1`.
  size_t taken_ = 0;
};

}  // namespace pinpoly
