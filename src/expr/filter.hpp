// The one rule for which points a job chooses. Host and device.
#pragma once

#include <array>

#include "geometry/point.hpp"

namespace pinpoly::expr {

/// A set of the numbers 0 to 255.
struct ByteSet {
  std::array<uint32_t, 8> words{};

  PINPOLY_HOST_DEVICE bool has(uint32_t byte) const noexcept {
    return ((words[byte / 32] >> (byte % 32)) & 1) != 0;
  }
  PINPOLY_HOST_DEVICE void put(uint32_t byte) noexcept { words[byte / 32] |= 1U << (byte % 32); }
  PINPOLY_HOST_DEVICE void add(const ByteSet& other) noexcept {
    for (size_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
  }
};

enum class Returns : uint8_t { first, last, single, all };

struct Filter {
  enum Operand : uint8_t { kWithheld, kClass, kReturnNumber, kReturnCount, kHeight, kOperands };

  bool drops_withheld = false;
  bool by_class = false;
  bool by_height = false;
  Returns returns = Returns::all;
  ByteSet classes;
  bool admits_other_classes = true;  ///< Values that are no class, such as null or 2.5.
  double lowest = -Box::kFar;
  double highest = Box::kFar;

  /// `value(operand)` gives the point's value, or NaN. Only the operands in use are asked for.
  template <class Value>
  PINPOLY_HOST_DEVICE bool admits(Value value) const noexcept {
    bool chosen = !drops_withheld || !(value(kWithheld) > 0);
    if (by_class) {
      const double number = value(kClass);
      const bool is_class = number >= 0 && number < 256 && number == static_cast<int>(number);
      chosen &= is_class ? classes.has(static_cast<uint32_t>(number)) : admits_other_classes;
    }
    if (returns != Returns::all) {
      const double number = value(kReturnNumber);
      const double count = value(kReturnCount);
      chosen &= returns == Returns::last ? number == count
                                         : (returns == Returns::first ? number : count) == 1;
    }
    if (!by_height) return chosen;
    const double height = value(kHeight);
    return chosen && height >= lowest && height <= highest;
  }
};

}  // namespace pinpoly::expr
