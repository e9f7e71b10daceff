#pragma once

#include <algorithm>
#include <array>

#include "geometry/point.hpp"
#include "io/laz/coder/team.hpp"
#include "io/laz/point_format.hpp"

namespace pinpoly::laz {

/// The counts and bounds in a LAS header, gathered from records in any order. Host and device.
struct HeaderStats {
  uint64_t points = 0;
  std::array<uint64_t, 16> returns{};  ///< By return number.
  std::array<int32_t, 3> least{INT32_MAX, INT32_MAX, INT32_MAX};
  std::array<int32_t, 3> most{INT32_MIN, INT32_MIN, INT32_MIN};
  double earliest = Box::kFar;
  double latest = -Box::kFar;

  PINPOLY_INLINE void count(const uint8_t* record, PointFormat format) noexcept {
    ++points;
    ++returns[record[Labels::kOffset] & (format.extended() ? 15 : 7)];
    for (size_t axis = 0; axis < 3; ++axis) {
      const auto value = read<int32_t>(record + axis * sizeof(int32_t));
      least[axis] = std::min(least[axis], value);
      most[axis] = std::max(most[axis], value);
    }
    if (format.time == 0) return;
    // With this argument order, min and max ignore NaN. Adding zero turns -0 into 0.
    const double time = read<double>(record + format.time) + 0.0;
    earliest = std::min(earliest, time);
    latest = std::max(latest, time);
  }

  PINPOLY_INLINE void add(const HeaderStats& other) noexcept {
    points += other.points;
    for (size_t i = 0; i < returns.size(); ++i) returns[i] += other.returns[i];
    for (size_t axis = 0; axis < 3; ++axis) {
      least[axis] = std::min(least[axis], other.least[axis]);
      most[axis] = std::max(most[axis], other.most[axis]);
    }
    earliest = std::min(earliest, other.earliest);
    latest = std::max(latest, other.latest);
  }
};

}  // namespace pinpoly::laz
