#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "geometry/point.hpp"

namespace pinpoly {

/// A coarse grid that marks the cells under some boxes, to test other boxes against all at once.
class CoverageGrid {
 public:
  explicit CoverageGrid(std::span<const Box> boxes) : covered_(size_t{kSide} * kSide) {
    for (const Box& box : boxes) bounds_.add(box);
    for (const Box& box : boxes) {
      any_row(box, [&](int first, int end) {
        std::fill(covered_.begin() + first, covered_.begin() + end, true);
        return false;
      });
    }
  }

  const Box& bounds() const noexcept { return bounds_; }
  /// True for every box that meets one of the boxes, and for some that only come near.
  bool meets(const Box& box) const noexcept {
    return box.meets(bounds_) && any_row(box, [&](int first, int end) {
             return std::count(covered_.begin() + first, covered_.begin() + end, true) > 0;
           });
  }

 private:
  static constexpr int kSide = 1024;

  /// Whether `visit(first cell, end cell)` returns true for any row of cells under the box.
  template <class Visit>
  bool any_row(const Box& box, Visit visit) const {
    const auto cell = [&](Point p, double Point::* axis) {
      const double place =
          (p.*axis - bounds_.min.*axis) / (bounds_.max.*axis - bounds_.min.*axis) * kSide;
      return place > 0 ? static_cast<int>(std::min(place, kSide - 1.0)) : 0;
    };
    const int first = cell(box.min, &Point::x);
    const int end = std::max(first, cell(box.max, &Point::x) + 1);
    for (int row = cell(box.min, &Point::y); row <= cell(box.max, &Point::y); ++row) {
      if (visit(row * kSide + first, row * kSide + end)) return true;
    }
    return false;
  }

  Box bounds_;
  std::vector<bool> covered_;
};

}  // namespace pinpoly
