#pragma once

#include "io/laz/coder/numbers.hpp"

namespace pinpoly::laz {

// Each struct here codes a field of `kBytes` relative to its previous value, and sets `changed` if
// its layer cannot be left empty.

/// A symbol says which of the six bytes changed, and whether the colour is grey. Green is predicted
/// to change as red did, and blue by the mean of both changes.
struct Colour {
  static constexpr uint32_t kBytes = 6;
  static constexpr uint32_t kSlots = 7;

  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, uint64_t last, uint64_t colour,
                                      bool& changed) noexcept {
    constexpr uint32_t kColoured = 64;
    constexpr uint64_t kGrey = 0x100010001;
    const auto byte = [](uint64_t of, uint32_t i) {
      return static_cast<int32_t>((of >> (8 * i)) & 255);
    };
    uint32_t changes = colour != (colour & 0xFFFF) * kGrey ? kColoured : 0;
    for (uint32_t i = 0; i < kBytes; ++i) changes |= byte(colour, i) != byte(last, i) ? 1U << i : 0;
    changes = coder.template symbol<128>(slots, changes);
    changed = changed || changes != 0;

    uint64_t found = last;
    const auto moved = [&](uint32_t i) { return byte(found, i) - byte(last, i); };
    // Red's two bytes come first, then the other low bytes, then the other high ones.
    for (uint32_t order = 0x534210, left = (changes & kColoured) != 0 ? 6 : 2; left > 0;
         --left, order >>= 4) {
      const uint32_t i = order & 15;
      if (((changes >> i) & 1) == 0) continue;
      int32_t guess = byte(last, i);
      if (i >= 2) guess += i < 4 ? moved(i - 2) : (moved(i - 4) + moved(i - 2)) / 2;
      guess = guess < 0 ? 0 : (guess > 255 ? 255 : guess);
      found ^= uint64_t{code_byte(coder, slots + 1 + i, guess, byte(colour, i)) ^ byte(last, i)}
               << (8 * i);
    }
    return (changes & kColoured) != 0 ? found : (found & 0xFFFF) * kGrey;
  }
};

struct Infrared {
  static constexpr uint32_t kBytes = 2;
  static constexpr uint32_t kSlots = 3;

  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, uint64_t last, uint64_t value,
                                      bool& changed) noexcept {
    const uint64_t differs = last ^ value;
    const uint32_t changes =
        coder.template symbol<4>(slots, ((differs & 255) != 0 ? 1 : 0) | (differs > 255 ? 2 : 0));
    changed = changed || changes != 0;
    const uint64_t low =
        (changes & 1) != 0 ? code_byte(coder, slots + 1, last & 255, value & 255) : last & 255;
    const uint64_t high =
        (changes & 2) != 0 ? code_byte(coder, slots + 2, last >> 8, value >> 8) : last >> 8;
    return (high << 8) | low;
  }
};

struct ExtraByte {
  static constexpr uint32_t kBytes = 1;
  static constexpr uint32_t kSlots = 1;

  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, uint64_t last, uint64_t value,
                                      bool& changed) noexcept {
    changed = changed || value != last;
    return code_byte(coder, slots, last, value);
  }
};

}  // namespace pinpoly::laz
