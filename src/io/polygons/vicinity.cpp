#include "io/polygons/vicinity.hpp"

#include <algorithm>

namespace pinpoly {

template <class Visit>
bool Vicinity::any_row(const Box& box, Visit visit) const {
  const auto cell = [&](Point p, double Point::* axis) {
    const double place =
        (p.*axis - bounds_.min.*axis) / (bounds_.max.*axis - bounds_.min.*axis) * kSide;
    return place > 0 ? static_cast<int>(std::min(place, kSide - 1.0)) : 0;
  };
  for (int row = cell(box.min, &Point::y); row <= cell(box.max, &Point::y); ++row) {
    if (visit(row * kSide + cell(box.min, &Point::x), row * kSide + cell(box.max, &Point::x) + 1))
      return true;
  }
  return false;
}

Vicinity::Vicinity(std::span<const Box> boxes) : covered_(size_t{kSide} * kSide) {
  for (const Box& box : boxes) bounds_.add(box);
  for (const Box& box : boxes) {
    any_row(box, [&](int first, int end) {
      std::fill(covered_.begin() + first, covered_.begin() + std::max(first, end), true);
      return false;
    });
  }
}

bool Vicinity::meets(const Box& box) const noexcept {
  return box.meets(bounds_) && any_row(box, [&](int first, int end) {
           return std::count(covered_.begin() + first, covered_.begin() + std::max(first, end),
                             true) > 0;
         });
}

}  // namespace pinpoly
