// Positions in a grid, and the values between its cells. Host and device.
#pragma once

#include <cmath>
#include <limits>

#include "geometry/point.hpp"
#include "terrain/window.hpp"

namespace pinpoly::terrain {

/// Whether a position, measured in cells, is small enough to convert to a CellIndex.
PINPOLY_HOST_DEVICE inline bool is_on_grid(Point place) noexcept {
  return std::abs(place.x) < 1e15 && std::abs(place.y) < 1e15;
}

PINPOLY_HOST_DEVICE inline CellIndex cell_at(Point place) noexcept {
  const auto down = [](double at) {
    const auto whole = static_cast<int64_t>(at);
    return whole - (at < static_cast<double>(whole) ? 1 : 0);
  };
  return {down(place.x), down(place.y)};
}

/// The least of the four cells whose centres lie around a position.
PINPOLY_INLINE CellIndex first_corner(Point place) noexcept {
  return cell_at({place.x - 0.5, place.y - 0.5});
}

/// Calls `add(cell, weight)` with the bilinear weights of those four cells, row by row.
template <class Add>
PINPOLY_INLINE void for_each_corner(Point place, Add add) {
  const CellIndex first = first_corner(place);
  const double u = place.x - 0.5 - static_cast<double>(first.x);
  const double v = place.y - 0.5 - static_cast<double>(first.y);
  add(first, (1 - u) * (1 - v));
  add(CellIndex{first.x + 1, first.y}, u * (1 - v));
  add(CellIndex{first.x, first.y + 1}, (1 - u) * v);
  add(CellIndex{first.x + 1, first.y + 1}, u * v);
}

/// Interpolates bilinearly among those of the four cells that are not NaN. Returns NaN if the
/// position's own cell is NaN. A position on a border belongs to the cells on both sides.
template <class Cursor>
PINPOLY_INLINE double interpolate(Cursor& cursor, Point place) {
  constexpr double kRounding = 1e-5;
  if (!is_on_grid(place)) return std::numeric_limits<double>::quiet_NaN();
  double own = cursor.read(cell_at(place));
  for (int corner = 0; corner < 4 && std::isnan(own); ++corner) {
    own = cursor.read(cell_at({place.x + (corner % 2 == 0 ? -kRounding : kRounding),
                               place.y + (corner / 2 == 0 ? -kRounding : kRounding)}));
  }
  double sum = 0;
  double weights = 0;
  for_each_corner(place, [&](CellIndex cell, double weight) {
    const double height = cursor.read(cell);
    if (std::isnan(height)) return;
    sum += weight * (height - own);
    weights += weight;
  });
  return own + sum / weights;
}

}  // namespace pinpoly::terrain
