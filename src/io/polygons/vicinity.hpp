#pragma once

#include <span>
#include <vector>

#include "geometry/point.hpp"

namespace pinpoly {

/// Tells quickly, and generously, whether a box comes near any of many others.
class Vicinity {
 public:
  explicit Vicinity(std::span<const Box> boxes);

  const Box& bounds() const noexcept { return bounds_; }
  /// Never false for one that meets them.
  bool meets(const Box& box) const noexcept;

 private:
  static constexpr int kSide = 1024;

  /// Calls `visit` with each row of cells under the box until it returns true, and says if it did.
  template <class Visit>
  bool any_row(const Box& box, Visit visit) const;

  Box bounds_;
  std::vector<bool> covered_;
};

}  // namespace pinpoly
