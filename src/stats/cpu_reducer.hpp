#pragma once

#include <memory>

#include "stats/accumulator.hpp"
#include "stats/reduce.hpp"

namespace pinpoly::stats {

/// Totals points on the calling thread, in hash tables private to that thread. The tables are small
/// enough to stay in cache, and are emptied into the accumulator when full.
class CpuReducer {
 public:
  explicit CpuReducer(Accumulator& accumulator);
  ~CpuReducer();

  /// Returns how many of the points matched. Thread-safe.
  size_t add(const IndexView& index, const LocatedPoints& points, size_t count);
  /// Empties every thread's tables into the accumulator. Call after the last `add`.
  void drain();

 private:
  struct Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace pinpoly::stats
