#include "engine/pair_list.hpp"

#include <algorithm>

#include "index/locate.hpp"

namespace pinpoly {

void PairList::start(const IndexView& index, const PointCoding& coding, const void* points,
                     std::span<const int32_t> answers) {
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
      if (answers_[next_] == kSeveralPolygons) {
        for_each_holder(*index_, point_at(coordinates_, coding_, next_),
                        [&](int32_t polygon) { holders_.push_back(polygon); });
      } else {
        holders_.push_back(answers_[next_]);
      }
      ++next_;
    }
    points.push_back(static_cast<uint32_t>(next_ - 1));
    ids.push_back(holders_.at(taken_++));
  }
}

}  // namespace pinpoly
