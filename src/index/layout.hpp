// How the index lies in memory: flat arrays with no pointers inside, so a GPU takes a plain copy.
//
// A table covers a square of the lattice with cells. A cell's entry is the answer for the whole
// cell, or a finer table, or a leaf. A leaf lists, for each polygon part that reaches into the
// cell and in order of precedence, its edges there and then a word that ends the run.
#pragma once

#include <cstdint>

#include "geometry/predicates.hpp"
#include "index/lattice.hpp"

namespace pinpoly {

/// The answer for a point in no polygon. Other answers are positions in the PolygonSet.
constexpr int32_t kNoPolygon = -1;
/// The answer of an index with `keep_overlaps` for a point in more than one polygon.
constexpr int32_t kSeveralPolygons = -3;

/// An entry of kNoPolygon or more is an answer. Otherwise its top bits are 10 for a leaf, with a
/// 30-bit offset ("place"), or 11 for a table, with 3 bits of depth and a 27-bit offset.
namespace entry {

constexpr uint32_t kMaxLeafPlace = (1U << 30) - 1;
constexpr uint32_t kMaxTablePlace = (1U << 27) - 2;
constexpr uint32_t kMaxTableDepth = 8;

PINPOLY_HOST_DEVICE constexpr bool is_leaf(int32_t e) { return e < -(1 << 30); }
PINPOLY_HOST_DEVICE constexpr bool is_table(int32_t e) { return e < kNoPolygon && e >= -(1 << 30); }
PINPOLY_HOST_DEVICE constexpr uint32_t leaf_place(int32_t e) { return e & kMaxLeafPlace; }
/// A table of depth d has 2^d cells a side.
PINPOLY_HOST_DEVICE constexpr uint32_t table_depth(int32_t e) { return ((e >> 27) & 7) + 1; }
PINPOLY_HOST_DEVICE constexpr uint32_t table_start(int32_t e) { return (e & ((1U << 27) - 1)) * 4; }

constexpr int32_t leaf(uint32_t place) { return static_cast<int32_t>((2U << 30) | place); }
constexpr int32_t table(uint32_t start, uint32_t depth) {
  return static_cast<int32_t>((3U << 30) | ((depth - 1) << 27) | (start / 4));
}

}  // namespace entry

/// A leaf measures in "steps": 2^-14 of its side, or lattice units if it is smaller than 2^14.
/// A site is then within 2 steps of its point, and a rounded vertex within half a step of the
/// true one.
namespace steps {

constexpr uint32_t kBits = 14;
/// A site farther than this from a rounded edge is on the same side of it as its point is of the
/// true edge.
constexpr int32_t kMaxError = 3;
/// A cell lists every edge that comes this close.
constexpr int32_t kPadding = 8;
/// The cell's corner, in the stored coordinates, which must not be negative.
constexpr int32_t kCorner = 16;

/// For a cell of 2^size_bits units a side, a step is 2^shift units.
PINPOLY_HOST_DEVICE constexpr uint32_t shift(uint32_t size_bits) {
  return size_bits > kBits ? size_bits - kBits : 0;
}

}  // namespace steps

/// One word of a leaf: an edge, or the end of a part's run.
struct alignas(8) LeafWord {
  /// An edge is clipped to the padded cell and rounded to steps, 16 bits a coordinate, x below y.
  /// `low` is its lower end and `high` its upper. At the end of a run, `low` is the polygon and
  /// `high` holds these flags.
  uint32_t low;
  uint32_t high;

  static constexpr uint32_t kEndOfRun = 1U << 31;
  /// The part contains a site if this bit plus the edges' toggles is an odd number.
  static constexpr uint32_t kToggle = 1;
  /// The part contains the leaf's anchor.
  static constexpr uint32_t kHoldsAnchor = 2;
  /// The edges are so dense that kToggle could not be set: only the exact scan may answer.
  static constexpr uint32_t kAlwaysUncertain = 4;
  static constexpr uint32_t kEndOfLeaf = 8;
};

/// Pointers to an index, in host or in device memory. It owns nothing.
struct IndexView {
  Lattice lattice;
  const int32_t* entries;      ///< The root table by rows, then all others.
  const LeafWord* words;       ///< The leaves.
  const uint32_t* word_edges;  ///< For each word that is an edge, the true edge's first vertex.
  const Point* vertices;
  uint32_t root_columns;
  uint32_t root_cell_bits;   ///< A root cell has 2^root_cell_bits units a side.
  uint32_t leaf_align_bits;  ///< A leaf starts at word `place << leaf_align_bits`.
  Boundary boundary;
  bool keep_overlaps;  ///< Leaves also list the polygons that are hidden under others.
};

}  // namespace pinpoly
