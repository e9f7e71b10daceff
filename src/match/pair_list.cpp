#include "match/pair_list.hpp"

#include <algorithm>

namespace pinpoly {

void PairList::start(const PolygonIndex& index, MatchRules rules, const PointBatch& batch) {
  index_ = &index;
  ranges_ = rules.ranges;
  batch_ = &batch;
  count_ = batch.count;
  next_ = taken_ = 0;
  polygons_.clear();
}

void PairList::advance(size_t most) {
  points.clear();
  ids.clear();
  resumes = taken_ < polygons_.size();
  while (!done() && ids.size() < std::max<size_t>(most, 1)) {
    if (taken_ == polygons_.size()) {
      polygons_.clear();
      taken_ = 0;

      for_each_match(
          index_->view(), {ranges_, true}, batch_->ids[next_],
          [&] { return batch_->position(next_); }, ranges_ != nullptr ? batch_->heights[next_] : 0,
          [&](int32_t polygon) { polygons_.push_back(polygon); });
      if (polygons_.empty()) polygons_.push_back(kNoPolygon);
      ++next_;
    }
    points.push_back(static_cast<uint32_t>(next_ - 1));
    ids.push_back(polygons_.at(taken_++));
  }
}

}  // namespace pinpoly
