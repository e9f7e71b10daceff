#pragma once

#include "terrain/window.hpp"

namespace pinpoly::terrain {

/// Remembers where recent cells are in a list, so that most cells are listed once.
class RecentCells {
 public:
  /// Returns the cell's position in the list, to which it may have to be added.
  uint32_t find(CellIndex cell, std::vector<CellIndex>& cells) {
    uint32_t& position = positions_[static_cast<uint64_t>(cell.x + kStep * cell.y) % kSize];
    if (position >= cells.size() || cells[position] != cell) {
      position = static_cast<uint32_t>(cells.size());
      cells.push_back(cell);
    }
    return position;
  }

 private:
  static constexpr size_t kSize = 8192;
  static constexpr int64_t kStep = 3129;  ///< The size over the golden ratio squared spreads rows.

  std::array<uint32_t, kSize> positions_{};
};

}  // namespace pinpoly::terrain
