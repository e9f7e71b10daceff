#include "cuda/stream_clock.hpp"

namespace pinpoly::cuda {

StreamClock::StreamClock(Timeline& timeline, size_t slots) : timeline_(&timeline), slots_(slots) {
  if (!timeline.keeps_intervals()) return;
  for (SlotLaps& slot : slots_) slot.laps.resize(3);  // Upload, kernel and download.
  const Stream stream;
  stream.record(origin_);
  origin_.wait();
  origin_time_ = now();
}

StreamClock::Lap& StreamClock::next_lap(size_t slot) {
  auto& [laps, used] = slots_[slot];
  if (used == laps.size()) laps.emplace_back();
  return laps[used++];
}

void StreamClock::collect(size_t slot) {
  auto& [laps, used] = slots_[slot];
  for (size_t i = 0; i < used; ++i) {
    Interval interval = laps[i].interval;
    interval.begin = origin_time_ + laps[i].begin.seconds_since(origin_);
    interval.end = interval.begin + laps[i].end.seconds_since(laps[i].begin);
    timeline_->add(interval);
  }
  used = 0;
}

}  // namespace pinpoly::cuda
