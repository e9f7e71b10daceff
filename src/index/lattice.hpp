// Converts points to "sites": the 32-bit integer positions on which the index works.
#pragma once

#include <cstdint>

#include "geometry/point.hpp"

namespace pinpoly {

/// A position in lattice units. It lies within 2 units of its point along each axis.
struct Site {
  uint32_t u;
  uint32_t v;
};

/// A square lattice over a layer. Its unit is a power of two and its origin a multiple of that, so
/// every lattice point is a double and the cells' borders are exact.
struct Lattice {
  /// Units left free around the layer, so that the origin lies outside every polygon.
  static constexpr uint32_t kMargin = 16;

  double unit;
  double per_unit;
  Point origin;
  /// Adding this to a coordinate gives a double whose ulp is one unit. The addition rounds to the
  /// lattice, and the sum's bits minus `zero_bits` are the site: one FP64 operation per axis.
  Point bias;
  uint64_t zero_bits;
  Site size;  ///< Sites in use along each axis.

  /// The finest lattice that holds `bounds`, which must not be empty.
  static Lattice covering(const Box& bounds) noexcept;

  PINPOLY_HOST_DEVICE Point point(double u, double v) const noexcept {
    return {origin.x + u * unit, origin.y + v * unit};
  }
  /// The inverse of `point`, to within 2^-21 units.
  Point position(Point p) const noexcept {
    return {(p.x - origin.x) * per_unit, (p.y - origin.y) * per_unit};
  }
};

/// Converts Points to sites. `locate` reads its input through this or an IntegerReader.
struct DoubleReader {
  using Input = Point;

  /// Returns false for a point off the lattice, NaN and infinity included.
  PINPOLY_HOST_DEVICE static bool site(const Lattice& lattice, Point p, Site& site) noexcept {
    const uint64_t u = bits_of(p.x + lattice.bias.x) - lattice.zero_bits;
    const uint64_t v = bits_of(p.y + lattice.bias.y) - lattice.zero_bits;
    site = {static_cast<uint32_t>(u), static_cast<uint32_t>(v)};
    return u < lattice.size.u && v < lattice.size.v;
  }
  PINPOLY_HOST_DEVICE static Point exact(Point p) noexcept { return p; }
};

/// Converts one axis of LAS integers to lattice units in 32-bit fixed point.
///
/// The error is at most half a unit from each of `start`, `fraction` and the truncated product,
/// and a third from the roundings in the coordinates themselves: under 2 in all.
struct IntegerAxis {
  int32_t low = 1;  ///< The integers from `low` to `high` are those within the layer's bounds.
  int32_t high = 0;
  uint32_t start = 0;     ///< The site of `low`.
  uint32_t whole = 0;     ///< Lattice units in one integer step,
  uint32_t fraction = 0;  ///< and the rest in 2^-32ths.

  PINPOLY_HOST_DEVICE bool site(int32_t value, uint32_t& site) const noexcept {
    const uint32_t steps = static_cast<uint32_t>(value) - static_cast<uint32_t>(low);
    site = start + steps * whole + static_cast<uint32_t>((uint64_t{steps} * fraction) >> 32);
    return value >= low && value <= high;
  }
};

/// Converts IntPoints to sites, with no floating point unless a point lies very near an edge.
struct IntegerReader {
  using Input = IntPoint;

  Scaling scaling;
  IntegerAxis x;
  IntegerAxis y;
  /// False for a negative scale, or an offset so far from the layer that rounding would exceed
  /// the error allowed. Sites then come from doubles.
  bool fixed_point = false;

  static IntegerReader make(const Lattice& lattice, const Box& bounds,
                            const Scaling& scaling) noexcept;

  PINPOLY_HOST_DEVICE bool site(const Lattice& lattice, IntPoint p, Site& site) const noexcept {
    if (!fixed_point) return DoubleReader::site(lattice, scaling(p), site);
    const bool within_x = x.site(p.x, site.u);
    const bool within_y = y.site(p.y, site.v);
    return within_x && within_y;
  }
  PINPOLY_HOST_DEVICE Point exact(IntPoint p) const noexcept { return scaling(p); }
};

}  // namespace pinpoly
