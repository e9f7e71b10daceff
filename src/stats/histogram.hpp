#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace pinpoly::stats {

/// Gives percentiles of any number of values from a bounded number of bins.
///
/// While the values have at most `most` distinct ones, each is its own bin and answers are exact.
/// Beyond that, bins have the least power-of-two width that leaves at most `most` occupied, and an
/// answer is off by less than (max - min) / (most - 1). Empty bins cost nothing, so a far outlier
/// does not coarsen the rest. The state depends on the values alone, not on their order.
class Histogram {
 public:
  struct Bar {
    double edge;  ///< The lower one.
    uint64_t count;
  };

  /// `value` must be finite, and `most` at least 2 and always the same.
  void add(double value, uint64_t count, size_t most);
  /// Takes on the width of another histogram, whose bars `add` can then merge.
  void widen(double width);
  /// Call after the last `add`.
  void settle(size_t most);

  double width() const noexcept { return width_; }
  const std::vector<Bar>& bars() const noexcept { return bars_; }
  /// Interpolates between the two nearest ranks, as NumPy does. It must not be empty.
  double percentile(double percent, double min, double max) const;

 private:
  void merge_equal();

  std::vector<Bar> bars_;
  size_t sorted_ = 0;
  double width_ = 0;
};

}  // namespace pinpoly::stats
