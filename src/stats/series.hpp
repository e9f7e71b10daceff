#pragma once

#include <utility>
#include <vector>

#include "stats/cells.hpp"
#include "stats/histogram.hpp"

namespace pinpoly::stats {

/// NaN stands for a figure that too few values leave undefined.
struct Summary {
  uint64_t points;  ///< Those whose value is missing included.
  uint64_t values;
  double min;
  double max;
  double mean;
  double sum;
  double deviation;  ///< Of a sample: the divisor is one less than the count.
};

/// The totals of one value, for one category in one polygon.
struct Series {
  std::vector<std::pair<uint64_t, Moments>> buckets;  ///< In rising order.
  Histogram histogram;

  void add(uint64_t bucket, const Moments& moments);
  /// Each bucket's sum and spread are exact. They are then joined, in order, with 64-bit mantissas.
  Summary summary() const;
};

}  // namespace pinpoly::stats
