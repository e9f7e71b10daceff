#pragma once

#include <utility>
#include <vector>

#include "stats/cells.hpp"
#include "stats/histogram.hpp"

namespace pinpoly::stats {

/// The statistics of a series. One that is undefined for so few values is NaN.
struct Summary {
  uint64_t points;  ///< Includes the points whose value is missing.
  uint64_t values;
  double min;
  double max;
  double mean;
  double sum;
  double deviation;  ///< The sample standard deviation, with divisor n - 1.
};

/// The totals of one value, for one category in one polygon.
struct Series {
  std::vector<std::pair<uint64_t, Moments>> buckets;  ///< In ascending order.
  Histogram histogram;

  void add(uint64_t bucket, const Moments& moments);
  uint64_t points() const noexcept;
  /// The exact moments of a column of integers, or null if it has no value.
  const Moments* integers() const noexcept;
  /// Each bucket's sums are exact. Buckets are combined in order, as long doubles.
  Summary summary() const;
};

}  // namespace pinpoly::stats
