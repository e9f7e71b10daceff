#pragma once

#include <array>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "stats/series.hpp"

namespace pinpoly::stats {

/// A job's totals, into which the hash tables of all threads and devices are merged.
class Accumulator {
 public:
  /// `most_bins` is each histogram's limit.
  explicit Accumulator(size_t most_bins) : most_bins_(most_bins) {}

  // Thread-safe. Both skip empty entries, so a whole hash table may be passed.
  void add(std::span<const Cell> cells);
  void add(std::span<const Bin> bins);

  /// Calls Histogram::widen on one series.
  void widen(uint64_t series, double width);

  /// Call after the last `add`. Returns every series, in no order.
  std::vector<std::pair<uint64_t, Series>> close();

 private:
  struct Shard {
    std::mutex mutex;
    std::unordered_map<uint64_t, Series> series;
  };

  template <class Change>
  void change(uint64_t series, Change change);

  size_t most_bins_;
  std::array<Shard, 256> shards_;
};

}  // namespace pinpoly::stats
