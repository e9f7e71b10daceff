#include "index/cell.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/threads.hpp"

namespace pinpoly::detail {
namespace {

/// A flag above the four quarters' bits: the path from anchor to centre crosses the edge.
constexpr uint8_t kCrossed = 16;
/// Above this many edges, one pass over them is worth sharing among threads.
constexpr size_t kParallelEdges = 1 << 16;

/// Decides which padded quarters of a square an edge may touch. It errs towards yes; its rounding
/// errors are a millionth of the padding.
class QuarterTest {
 public:
  QuarterTest(const Lattice& lattice, Square square)
      : per_unit_(lattice.per_unit),
        quarter_(square.side() / 4),
        padding_(square.quarter(0).padding()),
        centre_(lattice.point(square.corner.u + 2 * quarter_, square.corner.v + 2 * quarter_)) {}

  Point centre() const noexcept { return centre_; }

  uint32_t operator()(Point a, Point b) const noexcept {
    a = {(a.x - centre_.x) * per_unit_, (a.y - centre_.y) * per_unit_};
    b = {(b.x - centre_.x) * per_unit_, (b.y - centre_.y) * per_unit_};
    const uint32_t columns = (std::min(a.x, b.x) <= padding_ ? 0b0101U : 0) |
                             (std::max(a.x, b.x) >= -padding_ ? 0b1010U : 0);
    const uint32_t rows = (std::min(a.y, b.y) <= padding_ ? 0b0011U : 0) |
                          (std::max(a.y, b.y) >= -padding_ ? 0b1100U : 0);
    const uint32_t by_box = columns & rows;
    if ((by_box & (by_box - 1)) == 0) return by_box;

    const double dx = b.x - a.x;
    const double dy = b.y - a.y;
    const double reach = (std::abs(dx) + std::abs(dy)) * (quarter_ + padding_);
    uint32_t by_line = 0;
    for (uint32_t q = 0; q < 4; ++q) {
      const double x = (q & 1) != 0 ? quarter_ : -quarter_;
      const double y = (q & 2) != 0 ? quarter_ : -quarter_;
      by_line |= std::abs(dx * (y - a.y) - dy * (x - a.x)) <= reach ? 1U << q : 0;
    }
    return by_box & by_line;
  }

 private:
  double per_unit_;
  double quarter_;
  double padding_;
  Point centre_;
};

}  // namespace

Cell whole_layer(const PolygonSet& polygons, std::span<const int32_t> order,
                 const Lattice& lattice) {
  Cell cell{.anchor = lattice.origin};
  cell.edges.resize(polygons.edge_count());
  cell.runs.reserve(polygons.part_count());
  uint32_t end = 0;
  for (const int32_t p : order) {
    for (auto part = polygons.polygon_starts[p]; part < polygons.polygon_starts[p + 1]; ++part) {
      for (auto r = polygons.part_starts[part]; r < polygons.part_starts[part + 1]; ++r) {
        const uint32_t count = polygons.ring_starts[r + 1] - polygons.ring_starts[r] - 1;
        std::iota(cell.edges.data() + end, cell.edges.data() + end + count,
                  polygons.ring_starts[r]);
        end += count;
      }
      cell.runs.push_back({p, end, false});
    }
  }
  return cell;
}

void Splitter::split(const IndexView& index, const Cell& cell) {
  const QuarterTest quarters(index.lattice, cell.square);
  cell_ = &cell;
  keep_overlaps_ = index.keep_overlaps;
  centre_ = quarters.centre();
  reached_.resize(cell.edges.size());
  const auto test_edges = [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) {
      const Point* edge = index.vertices + cell.edges[i];
      const bool crossed = path_crosses(edge[0], edge[1], cell.anchor, centre_);
      reached_[i] = static_cast<uint8_t>(quarters(edge[0], edge[1]) | (crossed ? kCrossed : 0));
    }
  };
  if (cell.edges.size() < kParallelEdges) {
    test_edges(0, cell.edges.size());
  } else {
    parallel_ranges(cell.edges.size(), kParallelEdges / 4, test_edges);
  }

  holds_centre_.resize(cell.runs.size());
  size_t i = 0;
  for (size_t r = 0; r < cell.runs.size(); ++r) {
    uint8_t marks = cell.runs[r].holds_anchor ? kCrossed : 0;
    for (; i < cell.runs[r].end; ++i) marks ^= reached_[i];
    holds_centre_[r] = marks & kCrossed;
  }
}

void Splitter::quarter(uint32_t q, Cell& out) const {
  const Cell& cell = *cell_;
  out.square = cell.square.quarter(q);
  out.anchor = centre_;
  out.edges.resize(cell.edges.size());
  out.runs.clear();
  uint32_t kept = 0;
  size_t i = 0;
  for (size_t r = 0; r < cell.runs.size(); ++r) {
    const uint32_t before = kept;
    for (const size_t end = cell.runs[r].end; i < end; ++i) {
      out.edges[kept] = cell.edges[i];
      kept += (reached_[i] >> q) & 1;
    }
    const bool holds = holds_centre_[r] != 0;
    if (kept > before || holds) out.runs.push_back({cell.runs[r].polygon, kept, holds});
    if (kept == before && holds && !keep_overlaps_) break;
  }
  out.edges.resize(kept);
}

}  // namespace pinpoly::detail
