#include "io/polygons/nearest.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

#include "support/threads.hpp"

namespace pinpoly {
namespace {

constexpr size_t kLeafEdges = 4;
/// On an ellipsoid, edges are cut to this length, over which they are nearly straight in space.
constexpr double kLongestCurve = 20e3;

Vector3 operator-(const Vector3& a, const Vector3& b) noexcept {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

double dot(const Vector3& a, const Vector3& b) noexcept {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

Point along(Point a, Point b, double t) noexcept { return t >= 1 ? b : Box{a, b}.at(t, t); }

}  // namespace

struct NearestIndex::Search {
  Point point;
  Vector3 position;
  const std::function<bool(int32_t)>* admits;
  double best;
  const Edge* edge = nullptr;

  double squared_gap(const Bounds& box) const noexcept {
    Vector3 gap{};
    for (size_t i = 0; i < 3; ++i)
      gap[i] = std::max({box.min[i] - position[i], position[i] - box.max[i], 0.0});
    return dot(gap, gap);
  }
};

NearestIndex::NearestIndex(const PolygonSet& polygons, std::span<const int32_t> order,
                           Metric metric, double reach)
    : metric_(std::move(metric)), reach_(reach) {
  for (int32_t rank = 0; rank < std::ssize(order); ++rank) {
    const int32_t polygon = order[rank];
    const uint32_t end = polygons.part_starts[polygons.polygon_starts[polygon + 1]];
    for (uint32_t r = polygons.part_starts[polygons.polygon_starts[polygon]]; r < end; ++r) {
      const auto ring = polygons.ring(r);
      for (size_t i = 1; i < ring.size(); ++i) add_edges(ring[i - 1], ring[i], polygon, rank);
    }
  }
  if (edges_.empty()) return;
  std::vector<std::pair<Bounds, Edge>> boxed(edges_.size());
  parallel_for(edges_.size(), [&](size_t i) {
    const Edge& edge = edges_[i];
    const Vector3 a = metric_.cartesian(edge.a);
    const Vector3 b = metric_.cartesian(edge.b);
    // The first term covers a curve's bulge from its chord, and the second covers rounding.
    const double span =
        std::hypot(edge.b.x - edge.a.x, edge.b.y - edge.a.y) * metric_.metres_per_unit();
    const double slack =
        (metric_.geographic() ? span * span / 1e7 : 0) + std::sqrt(dot(a, a)) * 1e-14;
    for (size_t k = 0; k < 3; ++k) {
      boxed[i].first.min[k] = std::min(a[k], b[k]) - slack;
      boxed[i].first.max[k] = std::max(a[k], b[k]) + slack;
    }
    boxed[i].second = edge;
  });
  nodes_.resize(2 * std::bit_ceil((edges_.size() + kLeafEdges - 1) / kLeafEdges));
  build(1, 0, edges_.size(), boxed);
}

void NearestIndex::add_edges(Point a, Point b, int32_t polygon, int32_t rank) {
  // An edge that two polygons share must give both the same distance.
  if (std::tie(b.x, b.y) < std::tie(a.x, a.y)) std::swap(a, b);
  const double span = std::hypot(b.x - a.x, b.y - a.y) * metric_.metres_per_unit();
  const int pieces =
      metric_.geographic() ? static_cast<int>(std::min(span / kLongestCurve, 4000.0)) + 1 : 1;
  for (int i = 0; i < pieces; ++i) {
    edges_.push_back(
        {along(a, b, 1.0 * i / pieces), along(a, b, (i + 1.0) / pieces), polygon, rank});
  }
}

NearestIndex::Bounds NearestIndex::build(size_t node, size_t first, size_t end,
                                         std::span<std::pair<Bounds, Edge>> boxed) {
  const auto own = boxed.subspan(first, end - first);
  Bounds all = own.front().first;
  for (const auto& entry : own) {
    for (size_t k = 0; k < 3; ++k) {
      all.min[k] = std::min(all.min[k], entry.first.min[k]);
      all.max[k] = std::max(all.max[k], entry.first.max[k]);
    }
  }
  if (own.size() <= kLeafEdges) {
    for (size_t i = first; i < end; ++i) edges_[i] = boxed[i].second;
    return nodes_[node] = all;
  }
  const Vector3 size = all.max - all.min;
  const size_t axis = std::ranges::max_element(size) - size.begin();
  const size_t middle = (first + end) / 2;
  std::ranges::nth_element(own, own.begin() + std::ssize(own) / 2, {}, [&](const auto& entry) {
    return entry.first.min[axis] + entry.first.max[axis];
  });
  const auto half = [&](size_t i) {
    build(2 * node + i, i == 0 ? first : middle, i == 0 ? middle : end, boxed);
  };
  own.size() > 10'000 ? parallel_for(2, half) : (half(0), half(1));
  return nodes_[node] = all;
}

double NearestIndex::distance(const Edge& edge, const Search& search) const {
  const Point p = search.point;
  if (!metric_.geographic()) {
    const Point d{edge.b.x - edge.a.x, edge.b.y - edge.a.y};
    const double t = (p.x - edge.a.x) * d.x + (p.y - edge.a.y) * d.y;
    const double length = d.x * d.x + d.y * d.y;
    if (t <= 0 || t >= length) return metric_.distance(p, t <= 0 ? edge.a : edge.b);
    return std::abs((p.x - edge.a.x) * d.y - (p.y - edge.a.y) * d.x) / std::sqrt(length) *
           metric_.metres_per_unit();
  }
  // The closest point in space is the closest over the ground too, to far less than a millimetre.
  // Each step goes to the foot of the perpendicular on the tangent.
  const auto at = [&](double t) { return metric_.cartesian(Box{edge.a, edge.b}.at(t, t)); };
  double t = 0.5;
  Vector3 apart{};
  for (int step = 0; step < 6; ++step) {
    apart = search.position - at(t);
    const Vector3 tangent = at(t + 0.05) - at(t - 0.05);
    const double length = dot(tangent, tangent);
    const double next =
        length > 0 ? std::clamp(t + dot(apart, tangent) / length / 10, 0.0, 1.0) : 0;
    const double moved = std::abs(next - std::exchange(t, next)) * 10 * std::sqrt(length);
    if (std::sqrt(dot(apart, apart)) - 2 * moved > search.best + 1e-6) return Box::kFar;
    if (moved < 1e-5) break;
  }
  return metric_.distance(p, along(edge.a, edge.b, t));
}

void NearestIndex::descend(size_t node, size_t first, size_t end, Search& search) const {
  if (end - first <= kLeafEdges) {
    for (const Edge& edge : std::span(edges_).subspan(first, end - first)) {
      if (*search.admits && !(*search.admits)(edge.polygon)) continue;
      const double metres = distance(edge, search);
      const bool wins_tie = search.edge == nullptr || edge.rank < search.edge->rank;
      if (metres < search.best || (metres == search.best && wins_tie)) {
        search.best = metres;
        search.edge = &edge;
      }
    }
    return;
  }
  const std::array cuts{first, (first + end) / 2, end};
  const std::array gaps{search.squared_gap(nodes_[2 * node]),
                        search.squared_gap(nodes_[2 * node + 1])};
  const size_t nearer = gaps[1] < gaps[0] ? 1 : 0;
  for (const size_t side : {nearer, 1 - nearer}) {
    if (gaps[side] <= search.best * search.best * (1 + 1e-12))
      descend(2 * node + side, cuts[side], cuts[side + 1], search);
  }
}

std::optional<NearestIndex::Found> NearestIndex::find(
    Point p, const std::function<bool(int32_t)>& admits) const {
  if (edges_.empty() || !std::isfinite(p.x + p.y)) return std::nullopt;
  Search search{p, metric_.cartesian(p), &admits, reach_};
  descend(1, 0, edges_.size(), search);
  if (search.edge == nullptr) return std::nullopt;
  return Found{search.edge->polygon, search.best};
}

}  // namespace pinpoly
