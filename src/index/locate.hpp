// The point-in-polygon test. The CUDA kernel and the CPU backend both run this code.
#pragma once

#include <cstddef>
#include <cstdint>

#include "geometry/predicates.hpp"
#include "index/layout.hpp"

namespace pinpoly {

/// A cell on the way down from the root.
struct Cursor {
  int32_t entry;
  uint32_t size_bits;
};

PINPOLY_HOST_DEVICE inline Cursor root_cell(const IndexView& index, Site site) noexcept {
  const uint32_t bits = index.root_cell_bits;
  return {index.entries[(site.v >> bits) * index.root_columns + (site.u >> bits)], bits};
}

/// Descends one level: returns the site's cell in the table that `cell` refers to.
PINPOLY_HOST_DEVICE inline Cursor child_cell(const IndexView& index, Cursor cell,
                                             Site site) noexcept {
  const uint32_t depth = entry::table_depth(cell.entry);
  const uint32_t bits = cell.size_bits - depth;
  const uint32_t last = (1U << depth) - 1;
  const uint32_t place = (((site.v >> bits) & last) << depth) + ((site.u >> bits) & last);
  return {index.entries[entry::table_start(cell.entry) + place], bits};
}

PINPOLY_HOST_DEVICE inline size_t first_word(const IndexView& index, Cursor leaf) noexcept {
  return size_t{entry::leaf_place(leaf.entry)} << index.leaf_align_bits;
}

/// The point of a cell at which each part's answer is stored: its parent's centre, which is one
/// of its own corners.
PINPOLY_HOST_DEVICE inline Point anchor(const Lattice& lattice, Site site,
                                        uint32_t size_bits) noexcept {
  return lattice.point(((site.u >> size_bits) | 1) << size_bits, ((site.v >> size_bits) | 1)
                                                                     << size_bits);
}

/// Counts crossings for one site against rounded edges, in 32-bit integers.
///
/// Sliding the rounded edges back to the true ones, and the site to its point, moves nothing by
/// more than steps::kMaxError. So unless `uncertain`, no edge passes over the point on the way, and
/// the rounded polygon gives the true answer.
struct RoundedScan {
  int32_t x;
  int32_t y;
  int32_t right;  ///< The cell's right border.
  uint32_t toggles = 0;
  uint32_t uncertain = 0;

  PINPOLY_HOST_DEVICE RoundedScan(Site site, uint32_t size_bits) noexcept
      : x(to_steps(site.u, size_bits)),
        y(to_steps(site.v, size_bits)),
        right(to_steps(~0U, size_bits) + 1) {}

  /// Written without branches: neither a warp nor a branch predictor could follow them.
  PINPOLY_HOST_DEVICE void add(LeafWord edge) noexcept {
    const auto ax = static_cast<int32_t>(edge.low & 0xFFFF);
    const auto ay = static_cast<int32_t>(edge.low >> 16);
    const auto bx = static_cast<int32_t>(edge.high & 0xFFFF);
    const auto by = static_cast<int32_t>(edge.high >> 16);
    const int32_t dx = bx - ax;
    const int32_t dy = by - ay;
    const int32_t side = dx * (y - ay) - dy * (x - ax);
    const uint32_t a_above = bit(ay > y);
    const uint32_t b_above = bit(by > y);
    // A ring that leaves by the right border is clipped there. The parity of its crossings beyond
    // the border depends only on which of the clipped ends lie above the ray.
    toggles ^= ((a_above ^ b_above) & bit(side > 0)) ^ (a_above & bit(ax >= right)) ^
               (b_above & bit(bx >= right));
    const int32_t band = steps::kMaxError * ((dx < 0 ? -dx : dx) + dy);
    uncertain |= within(side + band, 2 * band) &
                 within(y - ay + steps::kMaxError, dy + 2 * steps::kMaxError);
  }

 private:
  PINPOLY_HOST_DEVICE static int32_t to_steps(uint32_t units, uint32_t size_bits) noexcept {
    const uint32_t in_cell = units & ((1U << size_bits) - 1);
    return static_cast<int32_t>(in_cell >> steps::shift(size_bits)) + steps::kCorner;
  }
  PINPOLY_HOST_DEVICE static uint32_t bit(bool value) noexcept { return value ? 1 : 0; }
  PINPOLY_HOST_DEVICE static uint32_t within(int32_t value, int32_t most) noexcept {
    return bit(static_cast<uint32_t>(value) <= static_cast<uint32_t>(most));
  }
};

/// What `scan_rounded` returns when it cannot be sure.
constexpr int32_t kUncertain = -2;

PINPOLY_HOST_DEVICE inline int32_t scan_rounded(const IndexView& index, Cursor leaf,
                                                Site site) noexcept {
  RoundedScan scan(site, leaf.size_bits);
  // One flat loop over all runs: the threads of a warp then wait once for their longest leaf, and
  // not for the longest run in every iteration of an outer loop.
  for (const LeafWord* at = index.words + first_word(index, leaf);; ++at) {
    const LeafWord word = *at;
    if ((word.high & LeafWord::kEndOfRun) == 0) {
      scan.add(word);
      continue;
    }
    if ((scan.uncertain | (word.high & LeafWord::kAlwaysUncertain)) != 0) return kUncertain;
    if (((scan.toggles ^ word.high) & LeafWord::kToggle) != 0)
      return static_cast<int32_t>(word.low);
    if ((word.high & LeafWord::kEndOfLeaf) != 0) return kNoPolygon;
    scan.toggles = 0;
  }
}

/// Whether the part whose run starts at word `i` contains the point. Counts the true edges that
/// cross a path from the leaf's anchor to the point.
PINPOLY_HOST_DEVICE PINPOLY_COLD inline bool holds_exactly(const IndexView& index, size_t i,
                                                           Point anchor, Point p) noexcept {
  bool crossed = false;
  for (; (index.words[i].high & LeafWord::kEndOfRun) == 0; ++i) {
    const Point* edge = index.vertices + index.word_edges[i];
    if (index.boundary != Boundary::unique && on_segment(edge[0], edge[1], p)) {
      return index.boundary == Boundary::inside;
    }
    crossed = crossed != path_crosses(edge[0], edge[1], anchor, p);
  }
  return crossed != ((index.words[i].high & LeafWord::kHoldsAnchor) != 0);
}

/// Calls `visit` with each polygon of a leaf that contains the point, once and in order of
/// precedence, until `visit` returns false. The answers are exact.
template <class Visit>
PINPOLY_HOST_DEVICE void visit_containing(const IndexView& index, Cursor leaf, Site site, Point p,
                                          Visit visit) {
  RoundedScan scan(site, leaf.size_bits);
  int32_t latest = kNoPolygon;  // A polygon's parts follow each other.
  for (size_t run = first_word(index, leaf), i = run;; ++i) {
    const LeafWord word = index.words[i];
    if ((word.high & LeafWord::kEndOfRun) == 0) {
      scan.add(word);
      continue;
    }
    const bool holds =
        (scan.uncertain | (word.high & LeafWord::kAlwaysUncertain)) != 0
            ? holds_exactly(index, run, anchor(index.lattice, site, leaf.size_bits), p)
            : ((scan.toggles ^ word.high) & LeafWord::kToggle) != 0;
    if (holds && static_cast<int32_t>(word.low) != latest) {
      latest = static_cast<int32_t>(word.low);
      if (!visit(latest)) return;
    }
    if ((word.high & LeafWord::kEndOfLeaf) != 0) return;
    scan.toggles = scan.uncertain = 0;
    run = i + 1;
  }
}

/// Decides what `scan_rounded` cannot: a point very near an edge, or one in several polygons.
PINPOLY_HOST_DEVICE PINPOLY_NOINLINE inline int32_t scan_fully(const IndexView& index, Cursor leaf,
                                                               Site site, Point p) noexcept {
  int32_t answer = kNoPolygon;
  visit_containing(index, leaf, site, p, [&](int32_t polygon) {
    answer = answer == kNoPolygon ? polygon : kSeveralPolygons;
    return index.keep_overlaps && answer != kSeveralPolygons;
  });
  return answer;
}

template <class Reader>
PINPOLY_HOST_DEVICE int32_t scan_leaf(const IndexView& index, const Reader& reader, Cursor leaf,
                                      Site site, const typename Reader::Input& point) noexcept {
  const int32_t answer = index.keep_overlaps ? kUncertain : scan_rounded(index, leaf, site);
  return answer != kUncertain ? answer : scan_fully(index, leaf, site, reader.exact(point));
}

/// Descends through the tables to the site's cell, which is a leaf or an answer.
PINPOLY_HOST_DEVICE inline Cursor finest_cell(const IndexView& index, Site site) noexcept {
  Cursor cell = root_cell(index, site);
  while (entry::is_table(cell.entry)) cell = child_cell(index, cell, site);
  return cell;
}

/// Returns the polygon of highest precedence that contains the point, or kNoPolygon. The answer is
/// that of exact arithmetic. A point that is not finite lies in no polygon.
template <class Reader>
PINPOLY_HOST_DEVICE int32_t locate(const IndexView& index, const Reader& reader,
                                   const typename Reader::Input& point) noexcept {
  Site site{};
  if (!reader.site(index.lattice, point, site)) return kNoPolygon;
  const Cursor cell = finest_cell(index, site);
  return entry::is_leaf(cell.entry) ? scan_leaf(index, reader, cell, site, point) : cell.entry;
}

}  // namespace pinpoly
