#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "jobs/pipeline.hpp"

namespace pinpoly::test {

/// Feeds an array through the pipeline, and collects the ids in the order that they are placed.
class ArraySteps : public ChunkSteps {
 public:
  ArraySteps(const Ring& ring, const void* points, size_t count)
      : ring_(ring),
        points_(static_cast<const uint8_t*>(points)),
        count_(count),
        slots_(ring.slots) {}

  bool claim(size_t slot) override {
    slots_[slot].first = next_;
    slots_[slot].ids.resize(std::min(ring_.capacity, count_ - next_));
    next_ += slots_[slot].ids.size();
    return !slots_[slot].ids.empty();
  }
  void decode(Work& work, Slot slot) override {
    const size_t size = bytes_per_point(ring_.coding);
    work.count = slots_[work.slot].ids.size();
    work.coding = ring_.coding;
    std::memcpy(slot.points, points_ + slots_[work.slot].first * size, work.count * size);
  }
  void encode(const Work& work, Slot slot) override {
    slots_[work.slot].ids.assign(slot.ids, slot.ids + work.count);
  }
  void place(size_t slot) override {
    ids.insert(ids.end(), slots_[slot].ids.begin(), slots_[slot].ids.end());
  }
  void write(size_t /*slot*/) override {}

  std::vector<int32_t> ids;

 private:
  struct Piece {
    size_t first = 0;
    std::vector<int32_t> ids;
  };

  Ring ring_;
  const uint8_t* points_;
  size_t count_;
  size_t next_ = 0;
  std::vector<Piece> slots_;
};

inline std::vector<int32_t> run_backend(Backend& backend, const Ring& ring, const void* points,
                                        size_t count) {
  ArraySteps steps(ring, points, count);
  Timeline timeline;
  run_pipeline(steps, backend, ring.slots, timeline);
  return steps.ids;
}

}  // namespace pinpoly::test
