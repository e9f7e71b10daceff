#include "io/crs/longitude.hpp"

#include <algorithm>
#include <cmath>

namespace pinpoly {
namespace {

constexpr double kTurn = 360;
/// The edges of world maps often miss the antimeridian by a rounding error.
constexpr double kSlack = 1e-4;

/// What to add to b's longitude to reach it from a the short way.
double turn_between(Point a, Point b) {
  const double span = std::abs(b.x - a.x);
  return span > kTurn / 2 && span < kTurn - kSlack ? std::copysign(kTurn, a.x - b.x) : 0;
}

void add_unwrapped(std::span<const Point> ring, double shift, PolygonSet& out) {
  const Point first{ring.front().x + shift, ring.front().y};
  double latitudes = 0;
  for (size_t i = 0; i < ring.size(); ++i) {
    if (i > 0) shift += turn_between(ring[i - 1], ring[i]);
    out.vertices.push_back({ring[i].x + shift, ring[i].y});
    latitudes += ring[i].y;
  }
  if (const Point last = out.vertices.back(); last != first) {
    const double pole = std::copysign(90.0, latitudes);
    out.vertices.insert(out.vertices.end(), {{last.x, pole}, {first.x, pole}});
  }
  out.end_ring();
}

/// Builds a set with as many polygons. `add(first ring, end ring, out)` replaces each part.
template <class Add>
PolygonSet rebuilt(const PolygonSet& polygons, Add add) {
  PolygonSet out;
  for (size_t p = 0; p < polygons.size(); ++p) {
    for (auto part = polygons.polygon_starts[p]; part < polygons.polygon_starts[p + 1]; ++part) {
      add(polygons.part_starts[part], polygons.part_starts[part + 1], out);
    }
    out.end_any_polygon();
  }
  return out;
}

}  // namespace

std::vector<size_t> across_antimeridian(const PolygonSet& polygons) {
  const auto crosses = [](Point a, Point b) {
    return turn_between(a, b) != 0 || std::abs(a.x) > kTurn / 2 + kSlack;
  };
  std::vector<size_t> found;
  for (size_t p = 0; p < polygons.size(); ++p) {
    const auto end = polygons.part_starts[polygons.polygon_starts[p + 1]];
    for (auto r = polygons.part_starts[polygons.polygon_starts[p]]; r < end; ++r) {
      const auto ring = polygons.ring(r);
      if (std::ranges::adjacent_find(ring, crosses) == ring.end()) continue;
      found.push_back(p);
      break;
    }
  }
  return found;
}

PolygonSet unwrapped(const PolygonSet& polygons) {
  return rebuilt(polygons, [&](uint32_t shell, uint32_t end, PolygonSet& out) {
    add_unwrapped(polygons.ring(shell), 0, out);
    const double middle = bounds_of(out.ring(out.ring_count() - 1)).at(0.5, 0).x;
    for (uint32_t hole = shell + 1; hole < end; ++hole) {
      const auto ring = polygons.ring(hole);
      add_unwrapped(ring, kTurn * std::round((middle - ring.front().x) / kTurn), out);
    }
    out.end_part();
  });
}

PolygonSet repeated(const PolygonSet& polygons) {
  return rebuilt(polygons, [&](uint32_t shell, uint32_t end, PolygonSet& out) {
    const Box box = bounds_of(polygons.ring(shell));
    for (const double shift : {0.0, -kTurn, kTurn, -2 * kTurn, 2 * kTurn}) {
      if (shift != 0 && (box.max.x + shift < -kTurn / 2 || box.min.x + shift > kTurn)) continue;
      for (uint32_t r = shell; r < end; ++r) {
        for (const Point p : polygons.ring(r)) out.vertices.push_back({p.x + shift, p.y});
        out.end_ring();
      }
      out.end_part();
    }
  });
}

}  // namespace pinpoly
