#include "index/leaf.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "index/locate.hpp"

namespace pinpoly::detail {
namespace {

/// Converts edges to a cell's steps, and clips them to the padded cell.
class Clipper {
 public:
  Clipper(const Lattice& lattice, Square square)
      : corner_(lattice.point(square.corner.u, square.corner.v)),
        per_step_(lattice.per_unit / (1U << steps::shift(square.size_bits))),
        side_(square.side() / (1U << steps::shift(square.size_bits))) {}

  double side() const noexcept { return side_; }

  /// Returns false if nothing is left. An end within the padded cell depends on its vertex alone,
  /// so the two edges that meet there still meet after rounding.
  bool clip(Point& a, Point& b) const noexcept {
    const Point from = to_steps(a);
    const Point to = to_steps(b);
    double enter = 0;
    double leave = 1;
    if (!narrow(from.x, to.x, enter, leave) || !narrow(from.y, to.y, enter, leave)) return false;
    const auto along = [&](double t) {
      return Point{from.x + t * (to.x - from.x), from.y + t * (to.y - from.y)};
    };
    a = along(enter);
    b = leave == 1 ? to : along(leave);
    return enter <= leave;
  }

 private:
  Point to_steps(Point p) const noexcept {
    return {(p.x - corner_.x) * per_step_, (p.y - corner_.y) * per_step_};
  }

  bool narrow(double from, double to, double& enter, double& leave) const noexcept {
    const double low = -steps::kPadding;
    const double high = side_ + steps::kPadding;
    if (std::max(from, to) < low || std::min(from, to) > high) return false;
    const double first = std::clamp(from, low, high);
    const double last = std::clamp(to, low, high);
    if (first != from) enter = std::max(enter, (first - from) / (to - from));
    if (last != to) leave = std::min(leave, (last - from) / (to - from));
    return true;
  }

  Point corner_;
  double per_step_;
  double side_;
};

uint32_t pack(Point p) {
  // Both sums are positive, so truncating them rounds to nearest.
  constexpr double kShift = steps::kCorner + 0.5;
  return static_cast<uint32_t>(p.x + kShift) | (static_cast<uint32_t>(p.y + kShift) << 16);
}

/// Finds a run's kToggle by comparing the rounded and exact scans at a site far from any edge.
uint32_t toggle_flag(const IndexView& index, const Cell& cell, bool holds_anchor,
                     std::span<const LeafWord> words, const uint32_t* edges) {
  // Irregular fractions of 2^32, to stay clear of the lines on which people draw polygons.
  static constexpr std::array<Site, 4> kProbes{{{0x6A09E667, 0x9B05688C},
                                                {0xBB67AE85, 0x3C6EF372},
                                                {0x1F83D9AB, 0x510E527F},
                                                {0xA54FF53A, 0xCBBB9D5D}}};
  const Square square = cell.square;
  for (const Site probe : kProbes) {
    const Site site{square.corner.u + (probe.u >> (32 - square.size_bits)),
                    square.corner.v + (probe.v >> (32 - square.size_bits))};
    RoundedScan scan(site, square.size_bits);
    for (const LeafWord word : words) scan.add(word);
    if (scan.uncertain != 0) continue;

    const Point point = index.lattice.point(site.u, site.v);
    bool inside = holds_anchor;
    for (size_t i = 0; i < words.size(); ++i) {
      const Point* edge = index.vertices + edges[i];
      inside = inside != path_crosses(edge[0], edge[1], cell.anchor, point);
    }
    return inside != (scan.toggles != 0) ? LeafWord::kToggle : 0;
  }
  return LeafWord::kAlwaysUncertain;
}

}  // namespace

size_t write_leaf(const IndexView& index, const Cell& cell, LeafWord* words, uint32_t* word_edges) {
  const Clipper clipper(index.lattice, cell.square);
  size_t count = 0;
  size_t i = 0;
  for (const Run& run : cell.runs) {
    const size_t first = count;
    for (; i < run.end; ++i) {
      Point a = index.vertices[cell.edges[i]];
      Point b = index.vertices[cell.edges[i] + 1];
      if (!clipper.clip(a, b)) continue;
      const uint32_t one = pack(a);
      const uint32_t other = pack(b);
      words[count] = {std::min(one, other), std::max(one, other)};
      word_edges[count++] = cell.edges[i];
    }
    const uint32_t flags = toggle_flag(index, cell, run.holds_anchor,
                                       {words + first, words + count}, word_edges + first) |
                           (run.holds_anchor ? LeafWord::kHoldsAnchor : 0);
    words[count++] = {static_cast<uint32_t>(run.polygon), LeafWord::kEndOfRun | flags};
  }
  words[count - 1].high |= LeafWord::kEndOfLeaf;
  return count;
}

double length_within(const IndexView& index, const Cell& cell) {
  // The length only guides a budget, so a sample will do. Jitter avoids aliasing on regular rings.
  constexpr size_t kSample = 1 << 14;
  const size_t count = std::min(cell.edges.size(), kSample);
  const double stride = static_cast<double>(cell.edges.size()) / static_cast<double>(count);
  const Clipper clipper(index.lattice, cell.square);
  double length = 0;
  for (size_t i = 0; i < count; ++i) {
    const double jitter = static_cast<double>((i * 0x9E37) & 0xFFFF) / 0x10000;
    const auto edge = cell.edges[static_cast<size_t>((static_cast<double>(i) + jitter) * stride)];
    Point a = index.vertices[edge];
    Point b = index.vertices[edge + 1];
    if (clipper.clip(a, b)) length += std::abs(b.x - a.x) + std::abs(b.y - a.y);
  }
  return length * stride / clipper.side();
}

}  // namespace pinpoly::detail
