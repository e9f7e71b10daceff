#pragma once

#include <array>
#include <cstdint>

namespace pinpoly::las {

/// The byte ranges of each record that a reader wants. Packed, they are one array for each range.
struct Columns {
  struct Range {
    uint16_t offset;
    uint16_t size;
  };

  std::array<Range, 16> ranges{};
  uint32_t count = 0;
  uint32_t bytes = 0;  ///< The sum of the ranges' sizes.
};

}  // namespace pinpoly::las
