#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "geometry/portable.hpp"

namespace pinpoly::terrain {

/// A cell without a point, among cells that have some.
constexpr float kGap = std::numeric_limits<float>::infinity();
/// A cell far from any point.
constexpr float kVoid = std::numeric_limits<float>::quiet_NaN();

struct Size {
  int width = 0;
  int height = 0;

  PINPOLY_INLINE size_t cells() const noexcept { return static_cast<size_t>(width) * height; }
  PINPOLY_INLINE bool holds(int x, int y) const noexcept {
    return x >= 0 && x < width && y >= 0 && y < height;
  }
  Size halved() const noexcept { return {(width + 1) / 2, (height + 1) / 2}; }
};

/// Rows of cells without padding, in host or device memory. It owns nothing.
template <class T>
struct Plane {
  T* cells = nullptr;
  Size size;

  PINPOLY_INLINE T& operator()(int x, int y) const noexcept {
    return cells[static_cast<ptrdiff_t>(y) * size.width + x];
  }
  /// The cell at coordinates clamped to the plane.
  PINPOLY_INLINE T& near(int x, int y) const noexcept {
    return (*this)(x < 0 ? 0 : (x < size.width ? x : size.width - 1),
                   y < 0 ? 0 : (y < size.height ? y : size.height - 1));
  }
};

/// The five-point stencil. At a plane's edge, the centre replaces a missing neighbour.
template <class T>
struct Stencil {
  T centre;
  T left;
  T right;
  T before;  ///< In row y - 1.
  T after;
};

}  // namespace pinpoly::terrain
