#pragma once

#include <array>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "stats/series.hpp"

namespace pinpoly::stats {

/// A job's totals, into which the working tables of all threads and devices are emptied.
class Accumulator {
 public:
  /// `most_bins` is each histogram's limit.
  explicit Accumulator(size_t most_bins) : most_bins_(most_bins) {}

  // Thread-safe. They pass over entries that counted nothing, so a whole table may be given.
  void add(std::span<const Cell> cells);
  void add(std::span<const Bin> bins);

  /// Before adding the bars of a histogram with this width.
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
