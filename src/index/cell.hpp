// A square of the lattice and the polygon parts that reach into it, while the index is built.
#pragma once

#include <cstdint>
#include <span>

#include "geometry/polygon_set.hpp"
#include "index/layout.hpp"
#include "support/bytes.hpp"

namespace pinpoly::detail {

struct Square {
  Site corner{};
  uint32_t size_bits = 32;

  double side() const noexcept { return static_cast<double>(uint64_t{1} << size_bits); }
  /// In lattice units.
  double padding() const noexcept { return steps::kPadding << steps::shift(size_bits); }
  /// Quarters are numbered by rows, from the lower left.
  Square quarter(uint32_t q) const noexcept {
    const uint32_t bits = size_bits - 1;
    return {{corner.u + ((q & 1) << bits), corner.v + ((q >> 1) << bits)}, bits};
  }
};

/// One part's edges within a cell.
struct Run {
  int32_t polygon;
  uint32_t end;  ///< Into Cell::edges. The run starts where the one before it ends.
  bool holds_anchor;
};

/// Runs come in order of precedence. A run without edges covers the whole cell. Unless the index
/// has `keep_overlaps`, such a run hides all later polygons, and so is the last.
struct Cell {
  Square square;
  Point anchor{};
  Buffer<uint32_t> edges;
  Buffer<Run> runs;

  /// Whether every point of the cell has the same answer.
  bool uniform() const noexcept { return edges.empty() && runs.size() <= 1; }
  int32_t answer() const noexcept { return runs.empty() ? kNoPolygon : runs.front().polygon; }
};

/// Returns the cell that spans the whole lattice and lists every edge.
Cell whole_layer(const PolygonSet& polygons, std::span<const int32_t> order,
                 const Lattice& lattice);

/// Distributes a cell's edges to its quarters. Use one Splitter for many cells, to reuse memory.
class Splitter {
 public:
  /// Looks at each edge of `cell` once. The cell must stay alive while `quarter` is called.
  void split(const IndexView& index, const Cell& cell);
  /// Writes quarter `q` of the split cell. May be called from several threads at once.
  void quarter(uint32_t q, Cell& out) const;

 private:
  const Cell* cell_ = nullptr;
  bool keep_overlaps_ = false;
  Point centre_{};
  Bytes reached_;       ///< For each edge, a bit for each quarter that it may touch.
  Bytes holds_centre_;  ///< For each run.
};

}  // namespace pinpoly::detail
