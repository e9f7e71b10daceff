#pragma once

#include <memory>

#include "stats/ledger.hpp"
#include "stats/reduce.hpp"

namespace pinpoly::stats {

/// Totals points on the calling thread, in tables of that thread's own. They are small enough to
/// stay in its cache, and are emptied into the accumulator when full.
class CpuReducer {
 public:
  explicit CpuReducer(Accumulator& accumulator);
  CpuReducer(const CpuReducer&) = delete;
  CpuReducer& operator=(const CpuReducer&) = delete;
  ~CpuReducer();

  /// Returns how many of the points matched. Thread-safe.
  size_t add(const IndexView& index, const LocatedPoints& points, size_t count);
  /// Call after the last `add`.
  void drain();

 private:
  struct Threads;
  std::unique_ptr<Threads> threads_;
};

}  // namespace pinpoly::stats
