#include "terrain/red_black_grid.hpp"

#include "terrain/outline.hpp"

namespace pinpoly::terrain {

RedBlackGrid::RedBlackGrid(const Patch<double>& heights, const Patch<uint8_t>& marks,
                           double tolerance, int most_sweeps) {
  marks.window.grown(-1).for_each([&](CellIndex cell) {
    if (mark::is_hole(marks[cell])) holes_.add(cell);
  });
  if (holes_.empty()) return;
  const Window padded = holes_.grown(1);
  const Size half{padded.size().halved().width, padded.size().height};
  heights_.resize(2 * half.cells());
  neighbours_.resize(2 * half.cells());
  for (const size_t colour : {0, 1}) {
    grid_.heights[colour] = {&heights_[colour * half.cells()], half};
    grid_.neighbours[colour] = {&neighbours_[colour * half.cells()], half};
  }
  double greatest = 0;
  padded.for_each([&](CellIndex cell) {
    if (std::isnan(heights[cell])) return;
    at(grid_.heights, cell) = heights[cell];
    greatest = std::max(greatest, std::abs(heights[cell]));
    if (!holes_.holds(cell) || !mark::is_hole(marks[cell])) return;
    at(grid_.neighbours, cell) = std::ranges::count_if(
        cell.around(), [&](CellIndex next) { return !std::isnan(heights[next]); });
  });

  // The best relaxation factor follows from the widest hole's slowest mode. Its eigenvalue is 2.5 /
  // depth^2 in a strip, more in a disc, and less among isolated known cells.
  grid_.omega = 2 / (1 + std::sqrt(1.5 / 2) / (depth(heights) + 0.5));
  // A sweep then removes the fraction 2 - omega of the error, or far less for an awkward shape.
  constexpr double kSafetyFactor = 20;
  grid_.at_rest = std::max(tolerance * (2 - grid_.omega) / kSafetyFactor, greatest * 1e-13);
  grid_.most_sweeps = most_sweeps;
}

/// The greatest distance, in cells, from a cell of a hole to the nearest fixed cell.
int RedBlackGrid::depth(const Patch<double>& heights) const {
  Patch<uint8_t> unreached(holes_.grown(1), 0);
  std::vector<CellIndex> front;
  const auto is_fixed = [&](CellIndex cell) {
    return !is_hole(cell) && !std::isnan(heights[cell]);
  };
  holes_.for_each([&](CellIndex cell) {
    if (!is_hole(cell)) return;
    std::ranges::any_of(cell.around(), is_fixed) ? front.push_back(cell)
                                                 : void(unreached[cell] = 1);
  });
  int steps = 0;
  for (; !front.empty(); ++steps) {
    for (const CellIndex cell : std::exchange(front, {})) {
      for (const CellIndex next : cell.around()) {
        if (std::exchange(unreached[next], 0) != 0) front.push_back(next);
      }
    }
  }
  return steps;
}

double RedBlackGrid::core_seconds() const noexcept {
  constexpr double kSecondsForCell = 2e-9;
  return static_cast<double>(heights_.size()) * kSecondsForCell * 10 / (2 - grid_.omega);
}

}  // namespace pinpoly::terrain
