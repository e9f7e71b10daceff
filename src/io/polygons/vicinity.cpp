#include "io/polygons/vicinity.hpp"

#include <algorithm>

namespace pinpoly {

template <class Visit>
bool Vicinity::any_cell(const Box& box, Visit visit) const {
  const auto cell = [&](Point p, double Point::* axis) {
    const double place =
        (p.*axis - bounds_.min.*axis) / (bounds_.max.*axis - bounds_.min.*axis) * kSide;
    return place > 0 ? static_cast<int>(std::min(place, kSide - 1.0)) : 0;
  };
  for (int row = cell(box.min, &Point::y); row <= cell(box.max, &Point::y); ++row) {
    for (int column = cell(box.min, &Point::x); column <= cell(box.max, &Point::x); ++column) {
      if (visit(row * kSide + column)) return true;
    }
  }
  return false;
}

Vicinity::Vicinity(std::span<const Box> boxes) : covered_(size_t{kSide} * kSide) {
  for (const Box& box : boxes) bounds_.add(box);
  for (const Box& box : boxes) {
    any_cell(box, [&](size_t cell) {
      covered_[cell] = true;
      return false;
    });
  }
}

bool Vicinity::meets(const Box& box) const noexcept {
  return box.meets(bounds_) && any_cell(box, [&](size_t cell) { return covered_[cell]; });
}

}  // namespace pinpoly
