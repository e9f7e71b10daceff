#include "common/oracle.hpp"

#include <gmpxx.h>

#include <algorithm>
#include <cmath>

#include "geometry/predicates.hpp"

namespace pinpoly::test {
namespace {

struct Exact {
  mpq_class x;
  mpq_class y;
};

bool touches(Point a, Point b, Point p) {
  return std::min(a.x, b.x) <= p.x && p.x <= std::max(a.x, b.x) && std::min(a.y, b.y) <= p.y &&
         p.y <= std::max(a.y, b.y) && rational_side(a, b, p) == 0;
}

/// Whether the edge passes above q. Requires that q is on no edge and directly below no vertex.
bool passes_above(Point a, Point b, const Exact& q) {
  if ((a.x < q.x) == (b.x < q.x)) return false;
  const mpq_class slope = (mpq_class(b.y) - a.y) / (mpq_class(b.x) - a.x);
  return a.y + slope * (q.x - a.x) > q.y;
}

struct Place {
  bool on_edge = false;
  bool nudged_inside = false;
};

Place place_in_part(const PolygonSet& polygons, uint32_t part, Point p, const Exact& nudged) {
  Place place;
  for (uint32_t r = polygons.part_starts[part]; r < polygons.part_starts[part + 1]; ++r) {
    const auto ring = polygons.ring(r);
    for (size_t i = 0; i + 1 < ring.size(); ++i) {
      const Point a = ring[i];
      const Point b = ring[i + 1];
      if (std::min(a.x, b.x) > p.x || std::max(a.x, b.x) < p.x || std::max(a.y, b.y) < p.y)
        continue;
      place.on_edge |= touches(a, b, p);
      place.nudged_inside ^=
          std::min(a.y, b.y) > p.y ? std::max(a.x, b.x) > p.x : passes_above(a, b, nudged);
    }
  }
  return place;
}

}  // namespace

int rational_side(Point a, Point b, Point p) {
  return sgn((mpq_class(b.x) - a.x) * (mpq_class(p.y) - a.y) -
             (mpq_class(b.y) - a.y) * (mpq_class(p.x) - a.x));
}

std::array<std::vector<int32_t>, 3> rational_containing(const PolygonSet& polygons,
                                                        std::span<const int32_t> order, Point p) {
  std::array<std::vector<int32_t>, 3> found;
  if (!std::isfinite(p.x) || !std::isfinite(p.y)) return found;
  // Steps far below any gap in the test scenes, whose smallest is the 2^-1074 next to zero.
  const Exact nudged{p.x + (mpq_class(1) >> 1400), p.y + (mpq_class(1) >> 2800)};
  for (const int32_t polygon : order) {
    for (auto part = polygons.polygon_starts[polygon]; part < polygons.polygon_starts[polygon + 1];
         ++part) {
      const Place place = place_in_part(polygons, part, p, nudged);
      const auto claim = [&](Boundary rule, bool holds) {
        auto& all = found[static_cast<size_t>(rule)];
        if (holds && (all.empty() || all.back() != polygon)) all.push_back(polygon);
      };
      claim(Boundary::inside, place.on_edge || place.nudged_inside);
      claim(Boundary::outside, !place.on_edge && place.nudged_inside);
      claim(Boundary::unique, place.nudged_inside);
    }
  }
  return found;
}

}  // namespace pinpoly::test
