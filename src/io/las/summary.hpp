#pragma once

#include <utility>

#include "io/las/header.hpp"
#include "io/laz/header_stats.hpp"

namespace pinpoly::las {

/// A census, and how a header holds it.
struct Summary : laz::HeaderStats {
  static Summary of(ByteView records, const laz::RecordLayout& layout) noexcept;

  /// The GPS times' range, or zeros if there is none.
  std::pair<double, double> times() const noexcept;
  /// Sets the counts and bounds. Returns false if this version's counts are too narrow.
  bool describe(Header& header, laz::PointFormat format) const noexcept;
};

}  // namespace pinpoly::las
