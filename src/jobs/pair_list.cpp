#include "jobs/pair_list.hpp"

#include <algorithm>

namespace pinpoly {

void PairList::start(const IndexView& index, const PointCoding& coding, const void* points,
                     std::span<const int32_t> answers, const HeightRange* ranges,
                     const double* heights) {
  ranges_ = ranges;
  heights_ = heights;
  index_ = &index;
  coding_ = coding;
  coordinates_ = points;
  answers_ = answers;
  next_ = taken_ = 0;
  holders_.clear();
}

void PairList::advance(size_t most) {
  points.clear();
  ids.clear();
  resumes = taken_ < holders_.size();
  while (!done() && ids.size() < std::max<size_t>(most, 1)) {
    if (taken_ == holders_.size()) {
      holders_.clear();
      taken_ = 0;
      for_each_match(
          *index_, {ranges_, true}, answers_[next_],
          [&] { return point_at(coordinates_, coding_, next_); },
          ranges_ != nullptr ? heights_[next_] : 0,
          [&](int32_t polygon) { holders_.push_back(polygon); });
      if (holders_.empty()) holders_.push_back(kNoPolygon);
      ++next_;
    }
    points.push_back(static_cast<uint32_t>(next_ - 1));
    ids.push_back(holders_.at(taken_++));
  }
}

}  // namespace pinpoly
