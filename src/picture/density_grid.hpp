#pragma once

#include <cstdint>
#include <vector>

#include "geometry/point.hpp"

namespace pinpoly::picture {

/// The points in one square.
struct DensityCell {
  Point corner;  ///< The lower left.
  uint64_t count = 0;
  uint64_t top = 0;  ///< The greatest of the points' tags, which decides the colour.
};

/// Counts points in squares, without knowing their extent beforehand.
///
/// Only occupied squares are stored, and `fit` gives them the least power-of-two side that leaves
/// few enough. So a stray point far away costs one square, and order does not change the result.
class DensityGrid {
 public:
  static constexpr double kFinestSide = 0x1p-40;

  explicit DensityGrid(double side = kFinestSide) : side_(side) {}

  /// `cell` may be a single point, or a square no larger than this grid's.
  void add(DensityCell cell);
  void add(const DensityGrid& finer);
  void fit(size_t most);

  double side() const noexcept { return side_; }
  /// The occupied squares by rows, from the bottom.
  std::vector<DensityCell> cells() const;

 private:
  DensityGrid with_side(double side) const;
  DensityCell& find(Point corner) noexcept;

  double side_;
  std::vector<DensityCell> table_;
  size_t used_ = 0;
};

}  // namespace pinpoly::picture
