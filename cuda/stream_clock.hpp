#pragma once

#include <string_view>
#include <vector>

#include "backend/backend.hpp"
#include "cuda/resources.hpp"
#include "support/timeline.hpp"

namespace pinpoly::cuda {

/// Times work on the device with pairs of events, and adds it to the host's timeline. It does
/// nothing unless the timeline keeps intervals, as the events cost a few microseconds each.
class StreamClock {
 public:
  StreamClock(Timeline& timeline, size_t slots);

  /// Calls `enqueue`, which must queue one operation on `stream`.
  template <class Enqueue>
  void time(std::string_view stage, const Work& work, const Stream& stream, int track,
            Enqueue enqueue) {
    if (!timeline_->keeps_intervals()) return enqueue();
    Timer& timer = next_timer(work.slot);
    timer.interval = {.stage = stage, .on_gpu = true, .track = track, .chunk = work.chunk};
    stream.record(timer.begin);
    enqueue();
    stream.record(timer.end);
  }

  /// Adds the slot's intervals to the timeline. Call once the slot's work has finished.
  void collect(size_t slot);

 private:
  struct Timer {
    Interval interval;
    Event begin{Event::Kind::timed};
    Event end{Event::Kind::timed};
  };
  /// A slot's events, which are reused for each chunk that passes through the slot.
  struct SlotTimers {
    std::vector<Timer> timers;
    size_t used = 0;
  };

  Timer& next_timer(size_t slot);

  Timeline* timeline_;
  std::vector<SlotTimers> slots_;
  Event origin_{Event::Kind::timed};
  double origin_time_ = 0;  ///< The host's time when `origin_` completed.
};

}  // namespace pinpoly::cuda
