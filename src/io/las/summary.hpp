#pragma once

#include <array>
#include <cstdint>

#include "io/las/header.hpp"
#include "io/laz/point_format.hpp"

namespace pinpoly::las {

/// What a header says of its points, gathered from the records in any order.
struct Summary {
  uint64_t points = 0;
  std::array<uint64_t, 16> returns{};  ///< By return number.
  std::array<int32_t, 3> least{INT32_MAX, INT32_MAX, INT32_MAX};
  std::array<int32_t, 3> most{INT32_MIN, INT32_MIN, INT32_MIN};
  double earliest = Box::kFar;
  double latest = -Box::kFar;

  static Summary of(ByteView records, const laz::RecordLayout& layout) noexcept;
  void add(const Summary& other) noexcept;

  /// The GPS times' range, or zeros if there is none.
  std::pair<double, double> times() const noexcept;
  /// Sets the counts and bounds. Returns false if this version's counts are too narrow.
  bool describe(Header& header, laz::PointFormat format) const noexcept;
};

}  // namespace pinpoly::las
