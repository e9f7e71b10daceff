// Which cells of a terrain get a height.
#pragma once

#include "terrain/grid.hpp"

namespace pinpoly::terrain {

/// The bits of a cell's marks.
namespace mark {
constexpr uint8_t kSeen = 1;      ///< It has a point of any kind, or a height.
constexpr uint8_t kKnown = 2;     ///< It has a height.
constexpr uint8_t kWanted = 4;    ///< It has a height or is to get one.
constexpr uint8_t kNear = 8;      ///< A cell within reach is seen.
constexpr uint8_t kOpen = 16;     ///< A way leads to it from afar, through cells that are not near.
constexpr uint8_t kOutside = 32;  ///< A cell within reach is open.

inline bool is_hole(uint8_t marks) noexcept { return (marks & (kKnown | kWanted)) == kWanted; }
}  // namespace mark

/// Marks as outside all that a square of `reach` cells each way can get to from afar without
/// covering a seen cell.
void mark_outside(Grid<uint8_t>& marks, const Window& extent, int64_t reach);

/// Marks as wanted the cells that are not outside, and have a way to a known one.
void mark_wanted(Grid<uint8_t>& marks, const Window& extent);

}  // namespace pinpoly::terrain
