#include "geometry/polygon_set.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace pinpoly {
namespace {

double ring_area(std::span<const Point> ring) {
  const Point o = ring.front();  // Measuring from a vertex keeps the digits of a small ring.
  double twice = 0;
  for (size_t i = 1; i + 1 < ring.size(); ++i) {
    twice += (ring[i].x - o.x) * (ring[i + 1].y - o.y) - (ring[i].y - o.y) * (ring[i + 1].x - o.x);
  }
  return std::abs(twice) / 2;
}

}  // namespace

void PolygonSet::end_ring() {
  const size_t count = vertices.size() - ring_starts.back();
  if (count == 0) return;
  const Point first = vertices[ring_starts.back()];
  if (count == 1 || vertices.back() != first) vertices.push_back(first);
  if (vertices.size() > UINT32_MAX) throw std::length_error("a layer has over 2^32 vertices");
  ring_starts.push_back(static_cast<uint32_t>(vertices.size()));
}

void PolygonSet::end_part() {
  if (ring_count() > part_starts.back()) part_starts.push_back(static_cast<uint32_t>(ring_count()));
}

bool PolygonSet::end_polygon() {
  if (part_count() == polygon_starts.back()) return false;
  end_any_polygon();
  return true;
}

void PolygonSet::clear_last() {
  polygon_starts.back() = polygon_starts[size() - 1];
  part_starts.resize(polygon_starts.back() + 1);
  ring_starts.resize(part_starts.back() + 1);
  vertices.resize(ring_starts.back());
}

double PolygonSet::area(size_t polygon) const noexcept {
  double total = 0;
  for (uint32_t part = polygon_starts[polygon]; part < polygon_starts[polygon + 1]; ++part) {
    double area = ring_area(ring(part_starts[part]));
    for (uint32_t r = part_starts[part] + 1; r < part_starts[part + 1]; ++r) {
      area -= ring_area(ring(r));
    }
    total += std::abs(area);
  }
  return std::isnan(total) ? Box::kFar : total;
}

std::vector<int32_t> precedence(const PolygonSet& polygons, std::span<const int64_t> fids,
                                Overlap rule, const std::function<double(size_t)>& area) {
  std::vector<int32_t> order(polygons.size());
  std::iota(order.begin(), order.end(), 0);
  if (!std::ranges::is_sorted(fids)) {
    std::ranges::stable_sort(order, {}, [&](int32_t p) { return fids[p]; });
  }
  if (rule == Overlap::last) std::ranges::reverse(order);
  if (rule == Overlap::smallest) {
    std::vector<double> areas(polygons.size());
    for (size_t p = 0; p < areas.size(); ++p) areas[p] = area ? area(p) : polygons.area(p);
    std::ranges::stable_sort(order, {}, [&](int32_t p) { return areas[p]; });
  }
  return order;
}

}  // namespace pinpoly
