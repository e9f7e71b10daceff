#pragma once

#include "query/evaluation.hpp"

namespace pinpoly {

/// Lists a batch's pairs of point and polygon, a bounded number at a time.
///
/// A point's id is one polygon, none, or kSeveralPolygons. The pairs of that last kind are found
/// here on the host: writing a pair's row costs more than finding it, and no buffer has to guess
/// their number.
class PairList {
 public:
  /// Both must stay unchanged until `done`.
  void start(Evaluation& evaluation, const PointBatch& batch);

  /// Replaces `points` and `ids` with the next pairs: at least one, if any is left. A point in no
  /// polygon gives one pair, or without `with_unmatched` none.
  void advance(size_t most, bool with_unmatched = true);
  bool done() const noexcept { return next_ == count_ && taken_ == polygons_.size(); }

  std::vector<uint32_t> points;
  std::vector<int32_t> ids;
  bool resumes = false;  ///< The first of `points` was also the last point of the pairs before.

 private:
  Evaluation* evaluation_ = nullptr;
  const PointBatch* batch_ = nullptr;
  size_t count_ = 0;
  size_t next_ = 0;
  std::vector<int32_t> polygons_;  ///< Of point `next_ - 1`.
  size_t taken_ = 0;
};

}  // namespace pinpoly
