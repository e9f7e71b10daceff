#include "index/lattice.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

namespace pinpoly {
namespace {

/// The least int32 that satisfies a monotonic predicate, or 2^31 if none does.
template <class Predicate>
int64_t first_integer(Predicate holds) {
  const auto all = std::views::iota(int64_t{INT32_MIN}, int64_t{INT32_MAX} + 1);
  const auto fails = [&](int64_t i) { return !holds(static_cast<int32_t>(i)); };
  return *std::ranges::partition_point(all, fails);
}

IntegerAxis integer_axis(AxisScale scale, double min, double max, double origin, double per_unit) {
  const int64_t low = first_integer([&](int32_t i) { return scale(i) >= min; });
  const int64_t high = first_integer([&](int32_t i) { return scale(i) > max; }) - 1;
  if (low > high) return {};
  IntegerAxis axis{.low = static_cast<int32_t>(low), .high = static_cast<int32_t>(high)};
  // Half a unit more than the nearest site, to centre the error of the truncated product.
  axis.start = static_cast<uint32_t>((scale(axis.low) - origin) * per_unit + 1);
  if (low < high) {
    const auto step = static_cast<uint64_t>(std::round(scale.scale * per_unit * 0x1p32));
    axis.whole = static_cast<uint32_t>(step >> 32);
    axis.fraction = static_cast<uint32_t>(step);
  }
  return axis;
}

}  // namespace

Lattice Lattice::covering(const Box& bounds) noexcept {
  const double extent = std::max(bounds.width(), bounds.height());
  const double reach = std::max({-bounds.min.x, -bounds.min.y, bounds.max.x, bounds.max.y});
  // A unit of 2^-48 of the largest coordinate leaves doubles 16 times finer than the lattice.
  const double least = std::max({extent / (0x1p32 - 4 * kMargin), reach * 0x1p-48, 0x1p-1000});
  const double unit = std::ldexp(1.0, std::ilogb(least) + 1);

  Lattice lattice{};
  lattice.unit = unit;
  lattice.per_unit = 1 / unit;
  lattice.origin = {(std::floor(bounds.min.x / unit) - kMargin) * unit,
                    (std::floor(bounds.min.y / unit) - kMargin) * unit};
  const double zero = 0x1.8p52 * unit;
  lattice.bias = {zero - lattice.origin.x, zero - lattice.origin.y};
  lattice.zero_bits = bits_of(zero);
  const Point far = lattice.position(bounds.max);
  lattice.size = {static_cast<uint32_t>(far.x) + kMargin, static_cast<uint32_t>(far.y) + kMargin};
  return lattice;
}

IntegerReader IntegerReader::make(const Lattice& lattice, const Box& bounds,
                                  const Scaling& scaling) noexcept {
  const auto well_scaled = [&](AxisScale axis) {
    return axis.scale > 0 && std::abs(axis.offset) * lattice.per_unit <= 0x1p50;
  };
  IntegerReader reader{.scaling = scaling,
                       .fixed_point = well_scaled(scaling.x) && well_scaled(scaling.y)};
  if (reader.fixed_point) {
    const Point origin = lattice.origin;
    reader.x = integer_axis(scaling.x, bounds.min.x, bounds.max.x, origin.x, lattice.per_unit);
    reader.y = integer_axis(scaling.y, bounds.min.y, bounds.max.y, origin.y, lattice.per_unit);
  }
  return reader;
}

}  // namespace pinpoly
