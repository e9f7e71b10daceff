#include "query/pair_list.hpp"

#include <algorithm>

namespace pinpoly {

void PairList::start(Evaluation& evaluation, const PointBatch& batch) {
  evaluation_ = &evaluation;
  batch_ = &batch;
  count_ = batch.count;
  next_ = taken_ = 0;
  polygons_.clear();
}

void PairList::advance(size_t most, bool with_unmatched) {
  points.clear();
  ids.clear();
  resumes = taken_ < polygons_.size();
  while (!done() && ids.size() < std::max<size_t>(most, 1)) {
    if (taken_ == polygons_.size()) {
      taken_ = 0;
      polygons_.assign(1, batch_->ids[next_]);
      if (polygons_.front() == kSeveralPolygons) evaluation_->list_polygons(next_, polygons_);
      ++next_;
      if (!with_unmatched && polygons_.front() == kNoPolygon) {
        polygons_.clear();
        continue;
      }
    }
    points.push_back(static_cast<uint32_t>(next_ - 1));
    ids.push_back(polygons_.at(taken_++));
  }
}

}  // namespace pinpoly
