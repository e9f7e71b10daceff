#pragma once

#include <string_view>
#include <vector>

#include "backend/backend.hpp"
#include "cuda/resources.hpp"
#include "support/timeline.hpp"

namespace pinpoly::cuda {

/// Times work on the device with pairs of events, and puts it on the host's timeline. It does
/// nothing unless the timeline keeps intervals, as the events cost a few microseconds each.
class StreamClock {
 public:
  StreamClock(Timeline& timeline, size_t slots);

  /// Calls `enqueue`, which must queue one operation on `stream`.
  template <class Enqueue>
  void time(std::string_view stage, const Work& work, const Stream& stream, int track,
            Enqueue enqueue) {
    if (!timeline_->keeps_intervals()) return enqueue();
    Lap& lap = next_lap(work.slot);
    lap.interval = {.stage = stage, .on_gpu = true, .track = track, .chunk = work.chunk};
    stream.record(lap.begin);
    enqueue();
    stream.record(lap.end);
  }

  /// Call once the slot's work has finished.
  void collect(size_t slot);

 private:
  struct Lap {
    Interval interval;
    Event begin{Event::Kind::timed};
    Event end{Event::Kind::timed};
  };
  /// Events are kept, and used again when the slot is.
  struct SlotLaps {
    std::vector<Lap> laps;
    size_t used = 0;
  };

  Lap& next_lap(size_t slot);

  Timeline* timeline_;
  std::vector<SlotLaps> slots_;
  Event origin_{Event::Kind::timed};
  double origin_time_ = 0;  ///< When the host saw `origin_` reached.
};

}  // namespace pinpoly::cuda
