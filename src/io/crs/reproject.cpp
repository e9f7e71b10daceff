#include "io/crs/reproject.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <tuple>

#include "support/threads.hpp"

namespace pinpoly {
namespace {

/// Half of the millimetre promised, since only some points of an edge are tested.
constexpr double kToleranceMetres = 0.0005;
/// A longer edge may bend both ways, and so pass a test of its middle alone.
constexpr double kLongEdgeMetres = 200;
/// Enough to split the equator into centimetres. An edge that is still off crosses a discontinuity.
constexpr int kMostHalvings = 30;

Point between(Point a, Point b, double t) { return Box{a, b}.at(t, t); }

/// NaN if either point is not finite.
double distance(Point a, Point b) {
  const double d = std::sqrt((b.x - a.x) * (b.x - a.x) + (b.y - a.y) * (b.y - a.y));
  return std::isfinite(d) ? d : std::nan("");
}

double distance_to_edge(Point a, Point b, Point p) {
  const double dx = b.x - a.x;
  const double dy = b.y - a.y;
  const double t = a == b ? 0 : ((p.x - a.x) * dx + (p.y - a.y) * dy) / (dx * dx + dy * dy);
  return distance(p, between(a, b, std::clamp(t, 0.0, 1.0)));
}

struct Vertex {
  Point given;
  Point moved;
};

class Reprojector {
 public:
  Reprojector(const Transformation& to_polygons, double metres_per_unit)
      : to_polygons_(&to_polygons),
        tolerance_(kToleranceMetres / metres_per_unit),
        long_edge_(kLongEdgeMetres / metres_per_unit) {}

  /// Checks on a grid over `area` that the transformation has an inverse, with no fold or tear
  /// that could turn a polygon inside out.
  bool is_invertible(const Box& area) {
    constexpr size_t kSide = 17;
    std::array<std::array<Point, kSide>, kSide> grid{};
    for (size_t i = 0; i < kSide * kSide; ++i) {
      const size_t row = i / kSide;
      const Point given = area.at(static_cast<double>(i % kSide) / (kSide - 1),
                                  static_cast<double>(row) / (kSide - 1));
      const auto error = [&] { return distance(to_polygons_->forward(move(given)), given); };
      if (!(error() <= tolerance_ / 10)) refine_ = true;
      if (!(error() <= tolerance_ / 2)) return false;
      grid[row][i % kSide] = move(given);
    }
    size_t turning_left = 0;
    for (size_t row = 1; row < kSide; ++row) {
      for (size_t column = 1; column < kSide; ++column) {
        const Point o = grid[row][column];
        const Point a = grid[row][column - 1];
        const Point b = grid[row - 1][column];
        turning_left += (a.x - o.x) * (b.y - o.y) > (a.y - o.y) * (b.x - o.x) ? 1 : 0;
      }
    }
    return turning_left % ((kSide - 1) * (kSide - 1)) == 0;
  }

  Point move(Point given) const {
    const Point moved = to_polygons_->inverse(given);
    if (!refine_) return moved;
    // A datum shift that drops heights does not round-trip exactly, so correct by the residual.
    const Point back = to_polygons_->forward(moved);
    return to_polygons_->inverse({2 * given.x - back.x, 2 * given.y - back.y});
  }

  /// Appends the vertices needed between a and b. They do not depend on the edge's direction.
  bool densify(const Vertex& a, const Vertex& b, std::vector<Point>& out) const {
    if (std::tie(a.given.x, a.given.y) <= std::tie(b.given.x, b.given.y))
      return halve(a, b, 0, out);
    const auto first = std::ssize(out);
    const bool converged = halve(b, a, 0, out);
    std::reverse(out.begin() + first, out.end());
    return converged;
  }

 private:
  bool halve(const Vertex& a, const Vertex& b, int depth, std::vector<Point>& out) const {
    const auto within_tolerance = [&](double t) {
      const Point back = to_polygons_->forward(between(a.moved, b.moved, t));
      return distance_to_edge(a.given, b.given, back) <= tolerance_;
    };
    if (within_tolerance(0.5) && (distance(a.given, b.given) < long_edge_ || within_tolerance(0.2)))
      return true;
    const Point given = between(a.given, b.given, 0.5);
    const Vertex middle{given, move(given)};
    if (depth == kMostHalvings || !halve(a, middle, depth + 1, out)) return false;
    out.push_back(middle.moved);
    return halve(middle, b, depth + 1, out);
  }

  const Transformation* to_polygons_;
  double tolerance_;
  double long_edge_;
  bool refine_ = false;
};

/// The reprojected and densified form of a run of `kVertices` input vertices.
struct VertexBlock {
  static constexpr size_t kVertices = 4096;
  std::vector<Point> vertices;
  std::vector<size_t> ring_ends;
};

}  // namespace

std::optional<PolygonSet> reproject(const PolygonSet& polygons, const Transformation& to_polygons,
                                    double metres_per_unit, size_t most_added) {
  Reprojector reprojector(to_polygons, metres_per_unit);
  if (!reprojector.is_invertible(polygons.bounds())) return std::nullopt;

  const std::vector<Point>& given = polygons.vertices;
  std::vector<VertexBlock> blocks((given.size() + VertexBlock::kVertices - 1) /
                                  VertexBlock::kVertices);
  std::atomic<size_t> added{0};
  std::atomic<bool> failed{false};
  parallel_for(blocks.size(), [&](size_t s) {
    auto& [vertices, ring_ends] = blocks[s];
    const size_t first = s * VertexBlock::kVertices;
    const size_t end = std::min(first + VertexBlock::kVertices, given.size());
    const auto vertex = [&](size_t i) { return Vertex{given[i], reprojector.move(given[i])}; };
    auto ring_end = std::ranges::upper_bound(polygons.ring_starts, first);
    Vertex here = vertex(first);
    for (size_t i = first; i < end && !failed; ++i) {
      vertices.push_back(here.moved);
      const Vertex next = vertex(std::min(i + 1, given.size() - 1));
      const size_t before = vertices.size();
      if (i + 1 == *ring_end) {
        ring_ends.push_back(before);
        ++ring_end;
      } else if (!reprojector.densify(here, next, vertices)) {
        failed = true;
      }
      if (vertices.size() > before) added += vertices.size() - before;
      if (added > most_added) failed = true;
      here = next;
    }
  });
  if (failed || given.size() + added > UINT32_MAX) return std::nullopt;

  PolygonSet moved{.part_starts = polygons.part_starts, .polygon_starts = polygons.polygon_starts};
  moved.vertices.reserve(given.size() + added);
  for (const VertexBlock& block : blocks) {
    for (const size_t end : block.ring_ends) {
      moved.ring_starts.push_back(static_cast<uint32_t>(moved.vertices.size() + end));
    }
    moved.vertices.insert(moved.vertices.end(), block.vertices.begin(), block.vertices.end());
  }
  return moved;
}

}  // namespace pinpoly
