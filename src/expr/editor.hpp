// The one rule for a point's new class and flags. Host and device.
#pragma once

#include <cstdint>

#include "geometry/portable.hpp"

namespace pinpoly::expr {

/// The classification flags of LAS.
enum class PointFlag : uint8_t { synthetic = 1, keypoint = 2, withheld = 4, overlap = 8 };

/// `polygon` is a position in the layer, or -1 for an unmatched point. It owns nothing.
struct Editor {
  static constexpr int16_t kKeepClass = -1;

  /// The class of unmatched points, and then the class for each polygon. Null keeps all classes.
  const int16_t* classes = nullptr;
  uint8_t flags = 0;  ///< The PointFlag bits to set on matched points.

  PINPOLY_HOST_DEVICE uint8_t new_class(uint8_t old, int32_t polygon) const noexcept {
    const int16_t wanted = classes == nullptr ? kKeepClass : classes[polygon + 1L];
    return wanted < 0 ? old : static_cast<uint8_t>(wanted);
  }
  PINPOLY_HOST_DEVICE uint8_t new_flags(uint8_t old, int32_t polygon) const noexcept {
    return polygon >= 0 ? old | flags : old;
  }
};

}  // namespace pinpoly::expr
