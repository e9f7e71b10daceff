#pragma once

#include <cstddef>
#include <functional>

namespace pinpoly {

/// Copies arrays to a device. A view of flat arrays is moved there by passing each pointer to this.
struct Upload {
  /// Returns the copy's address on the device.
  std::function<const void*(const void*, size_t)> bytes;

  /// Makes `array` point to its copy. Null stays null.
  template <class T>
  void operator()(const T*& array, size_t count) const {
    if (array != nullptr && count > 0)
      array = static_cast<const T*>(bytes(array, count * sizeof(T)));
  }
};

}  // namespace pinpoly
