#pragma once

#include "terrain/solver.hpp"
#include "terrain/window.hpp"

namespace pinpoly::terrain {

/// Laplace's equation in the holes of one patch, laid out for a solver.
class RedBlackGrid {
 public:
  /// `heights` is NaN in cells that get no height, and has a first guess in each hole. The
  /// outermost cells stay fixed. `tolerance` is the largest error allowed.
  RedBlackGrid(const Patch<double>& heights, const Patch<uint8_t>& marks, double tolerance,
               int most_sweeps);
  RedBlackGrid(const RedBlackGrid&) = delete;
  RedBlackGrid& operator=(const RedBlackGrid&) = delete;

  /// The holes' bounds, which may be empty.
  const Window& holes() const noexcept { return holes_; }
  const RedBlack& grid() const noexcept { return grid_; }
  double core_seconds() const noexcept;
  bool is_hole(CellIndex cell) const noexcept { return at(grid_.neighbours, cell) != 0; }
  double height(CellIndex cell) const noexcept { return at(grid_.heights, cell); }

 private:
  template <class T>
  T& at(const std::array<Plane<T>, 2>& planes, CellIndex cell) const noexcept {
    const auto x = static_cast<int>(cell.x - holes_.from.x + 1);
    const auto y = static_cast<int>(cell.y - holes_.from.y + 1);
    return planes[(x + y) % 2](x / 2, y);
  }
  int depth(const Patch<double>& heights) const;

  Window holes_;
  std::vector<double> heights_;
  std::vector<uint8_t> neighbours_;
  RedBlack grid_{};
};

}  // namespace pinpoly::terrain
