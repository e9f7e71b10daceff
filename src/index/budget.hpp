// Decides how finely to divide each cell. Only speed and memory depend on this file.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace pinpoly::detail {

/// What a cell may spend on tables and leaves, and how many points will visit it.
struct Budget {
  double bytes;
  double points;
};

/// What dividing a cell into a table would cost.
struct Division {
  /// A leaf word and its edge number take 12 bytes, and two edges in five also end a run.
  static constexpr double kBytesPerEdge = 12 * 1.4;

  double cells;
  double edges;  ///< Summed over all cells, with any hidden polygons that the cells list.

  double table_bytes() const noexcept { return cells * sizeof(int32_t); }
  double bytes() const noexcept { return table_bytes() + edges * kBytesPerEdge; }

  /// The share of a budget that goes to one cell of the table. It follows the cell's edge count,
  /// since points are densest near edges, but a cell with few edges gets a minimum.
  Budget share(Budget whole, double cell_edges) const noexcept {
    const double part = std::max(cell_edges / edges, 0.5 / cells);
    return {(whole.bytes - table_bytes()) * part, whole.points * part};
  }
};

/// The number and length of the edges in a cell, from which a table's cost is estimated.
struct EdgeLoad {
  double edges;
  double length;  ///< See `length_within`.
  /// The fractions of the cell's width and height that its table will cover.
  double width = 1;
  double height = 1;
  /// The mean number of polygons hidden under another. Each cell of a table has to list them.
  double hidden = 0;

  Division divided(uint32_t depth) const noexcept {
    const auto side = static_cast<double>(1U << depth);
    const double cells = std::ceil(side * width) * std::ceil(side * height);
    return {cells, edges + length * side + cells * hidden};
  }
};

/// Limits on one table.
struct TableRule {
  uint32_t max_depth;
  double max_cells;
  /// A table much larger than the edges that it separates is mostly wasted.
  double cells_per_edge;
};

/// Building a cell pays off once about this many points fall in it.
constexpr double kPointsPerCell = 8;

/// Returns the depth of the finest table that is worth building and fits, or 0 if none is.
inline uint32_t table_depth(const EdgeLoad& load, Budget budget, const TableRule& rule) noexcept {
  uint32_t depth = 0;
  for (; depth < rule.max_depth; ++depth) {
    const Division next = load.divided(depth + 1);
    const double most_cells = std::min(
        {rule.max_cells, budget.points / kPointsPerCell, rule.cells_per_edge * next.edges});
    if (next.cells > most_cells || next.bytes() > budget.bytes) break;
  }
  return depth;
}

}  // namespace pinpoly::detail
