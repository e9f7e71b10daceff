#include "io/las/summary.hpp"

#include <algorithm>

namespace pinpoly::las {

Summary Summary::of(ByteView records, const laz::RecordLayout& layout) noexcept {
  Summary all;
  for (size_t at = 0; at < records.size(); at += layout.size)
    all.count(&records[at], layout.format);
  return all;
}

std::pair<double, double> Summary::times() const noexcept {
  return earliest <= latest ? std::pair(earliest, latest) : std::pair(0.0, 0.0);
}

bool Summary::describe(Header& header, laz::PointFormat format) const noexcept {
  const bool legacy = !format.extended() && points <= UINT32_MAX;
  if (!legacy && !header.has(field::kCount)) return false;
  header.set(field::kLegacyCount, legacy ? points : 0);
  header.set(field::kCount, points);
  for (size_t i = 1; i < returns.size(); ++i) {
    if (i <= 5) header.set(field::kLegacyCountByReturn, legacy ? returns[i] : 0, i - 1);
    header.set(field::kCountByReturn, returns[i], i - 1);
  }
  for (size_t axis = 0; axis < 3; ++axis) {
    const AxisScale real{header.get(field::kScale, axis), header.get(field::kOffset, axis)};
    const auto [low, high] = std::minmax({real(least[axis]), real(most[axis])});
    header.set(field::kBounds, points == 0 ? 0 : high, 2 * axis);
    header.set(field::kBounds, points == 0 ? 0 : low, 2 * axis + 1);
  }
  header.set(field::kTimeBounds, times().second, 0);
  header.set(field::kTimeBounds, times().first, 1);
  return true;
}

}  // namespace pinpoly::las
