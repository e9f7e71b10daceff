// Exact predicates on doubles, the same on host and device. All require finite coordinates.
#pragma once

#include <cmath>
#include <cstdint>

#include "geometry/point.hpp"

namespace pinpoly {

/// What a point exactly on an edge counts as.
enum class Boundary : uint8_t {
  inside,
  outside,
  /// The point counts as moved an infinitesimal step right, and a far smaller one up. Of polygons
  /// that tile the plane around the point, exactly one then contains it.
  unique,
};

namespace detail {

__extension__ using Int128 = __int128;

/// The number `mantissa * 2^exponent`.
struct Dyadic {
  Int128 mantissa;
  int exponent;
};

PINPOLY_HOST_DEVICE inline Dyadic dyadic(double value) noexcept {
  constexpr uint64_t kHiddenBit = uint64_t{1} << 52;
  const uint64_t bits = bits_of(value);
  const int biased = static_cast<int>((bits >> 52) & 0x7FF);
  const auto size = static_cast<int64_t>((bits & (kHiddenBit - 1)) | (biased > 0 ? kHiddenBit : 0));
  return {(bits >> 63) != 0 ? -size : size, (biased > 0 ? biased : 1) - 1075};
}

/// Returns the exact product, whose mantissa is below 2^106 in magnitude.
PINPOLY_HOST_DEVICE inline Dyadic product(double a, double b) noexcept {
  const Dyadic p = dyadic(a);
  const Dyadic q = dyadic(b);
  return {p.mantissa * q.mantissa, p.exponent + q.exponent};
}

/// The sign of the orientation determinant, in integers alone, so that it holds where doubles
/// would overflow or underflow. The six products are added from the highest exponent down, until
/// the sum is too large for the rest to change its sign.
PINPOLY_HOST_DEVICE PINPOLY_COLD inline int exact_side(Point a, Point b, Point p) noexcept {
  constexpr int kTerms = 6;
  constexpr int kDecisive = 109;  // Five terms below 2^106 add up to less than 2^109.
  Dyadic terms[kTerms] = {product(a.x, b.y),  product(-a.y, b.x), product(b.x, p.y),
                          product(-b.y, p.x), product(p.x, a.y),  product(-p.y, a.x)};
  for (int i = 1; i < kTerms; ++i) {
    const Dyadic term = terms[i];
    int j = i;
    for (; j > 0 && terms[j - 1].exponent < term.exponent; --j) terms[j] = terms[j - 1];
    terms[j] = term;
  }
  Int128 sum = terms[0].mantissa;
  for (int i = 1; i < kTerms; ++i) {
    if (sum != 0) {
      const int gap = terms[i - 1].exponent - terms[i].exponent;
      if (gap >= kDecisive || ((sum < 0 ? -sum : sum) >> (kDecisive - gap)) != 0) break;
      sum *= Int128{1} << gap;
    }
    sum += terms[i].mantissa;
  }
  return static_cast<int>(sum > 0) - static_cast<int>(sum < 0);
}

}  // namespace detail

/// Returns the side of the line a->b on which p lies: +1 left, -1 right, 0 on it.
///
/// The sign is exact. Swapping a and b negates it, so two polygons that share an edge never
/// disagree about a point.
PINPOLY_HOST_DEVICE inline int side_of_line(Point a, Point b, Point p) noexcept {
  // Each product carries three roundings of at most 2^-53 of its size, and the subtraction keeps
  // the sign, so 2^-51 bounds the error. The constant term covers underflow. After an overflow
  // both comparisons are false.
  const double left = (b.x - a.x) * (p.y - a.y);
  const double right = (b.y - a.y) * (p.x - a.x);
  const double error = 0x1p-51 * (fabs(left) + fabs(right)) + 0x1p-1000;
  const double determinant = left - right;
  if (determinant > error) return 1;
  if (determinant < -error) return -1;
  return detail::exact_side(a, b, p);
}

/// Whether p lies on the closed segment from a to b.
PINPOLY_HOST_DEVICE inline bool on_segment(Point a, Point b, Point p) noexcept {
  if ((p.x < a.x && p.x < b.x) || (p.x > a.x && p.x > b.x)) return false;
  if ((p.y < a.y && p.y < b.y) || (p.y > a.y && p.y > b.y)) return false;
  return a.x == b.x || a.y == b.y || side_of_line(a, b, p) == 0;
}

/// Whether the ray from p towards +x crosses the edge, with p moved as Boundary::unique says.
/// A part contains p if this is true for an odd number of its edges.
PINPOLY_HOST_DEVICE inline bool ray_crosses(Point a, Point b, Point p) noexcept {
  const bool upward = b.y > p.y;
  if ((a.y > p.y) == upward) return false;
  if ((a.x > p.x) == (b.x > p.x)) return a.x > p.x;
  return side_of_line(a, b, p) == (upward ? 1 : -1);
}

/// Whether the edge crosses, an odd number of times, the path that leaves `from` along x and
/// reaches `to` along y.
///
/// Over all edges of a part, the count is odd exactly if the part holds one end of the path and
/// not the other. It is false for an edge that misses the rectangle between the two ends. So the
/// answer at one point of a cell, and the cell's own edges, give the answer at any other.
PINPOLY_HOST_DEVICE inline bool path_crosses(Point a, Point b, Point from, Point to) noexcept {
  // The two rays and the path enclose a strip that is open towards +x. An edge crosses the
  // strip's outline an odd number of times exactly if one of its ends lies in the strip.
  const bool a_in_strip = a.x > to.x && (a.y > from.y) != (a.y > to.y);
  const bool b_in_strip = b.x > to.x && (b.y > from.y) != (b.y > to.y);
  return (ray_crosses(a, b, from) != ray_crosses(a, b, to)) != (a_in_strip != b_in_strip);
}

}  // namespace pinpoly
