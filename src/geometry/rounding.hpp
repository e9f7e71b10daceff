#pragma once

#include <cmath>

namespace pinpoly {

/// Rounds down to a multiple of `width`, a power of two, exactly. So rounding to one width and then
/// to a larger one equals rounding to the larger at once. A width of zero changes nothing.
inline double lower_edge(double value, double width) noexcept {
  if (!(std::abs(value) < width * 0x1p52)) return value + 0.0;
  if (std::abs(value) < width) return value < 0 ? -width : 0;
  return std::floor(value / width) * width;
}

}  // namespace pinpoly
