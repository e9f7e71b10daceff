#include "cuda/stream_clock.hpp"

namespace pinpoly::cuda {

StreamClock::StreamClock(Timeline& timeline, size_t slots) : timeline_(&timeline), slots_(slots) {
  if (!timeline.keeps_intervals()) return;
  for (SlotTimers& slot : slots_) slot.timers.resize(3);  // Upload, kernel and download.
  const Stream stream;
  stream.record(origin_);
  origin_.wait();
  origin_time_ = now();
}

StreamClock::Timer& StreamClock::next_timer(size_t slot) {
  auto& [timers, used] = slots_[slot];
  if (used == timers.size()) timers.emplace_back();
  return timers[used++];
}

void StreamClock::collect(size_t slot) {
  auto& [timers, used] = slots_[slot];
  for (size_t i = 0; i < used; ++i) {
    Interval interval = timers[i].interval;
    interval.begin = origin_time_ + timers[i].begin.seconds_since(origin_);
    interval.end = interval.begin + timers[i].end.seconds_since(timers[i].begin);
    timeline_->add(interval);
  }
  used = 0;
}

}  // namespace pinpoly::cuda
