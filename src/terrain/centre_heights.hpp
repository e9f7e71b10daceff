// Estimates the height at each cell's centre, from the ground points near it.
// docs/terrain.md explains the method.
#pragma once

#include "terrain/filling.hpp"

namespace pinpoly::terrain {

/// The points of one cell. The sums are integers, so that the points' order does not matter.
struct PointSum {
  static constexpr double kStepsInUnit = 0x1p16;

  int64_t x = 0;  ///< In steps of a cell, from its corner.
  int64_t y = 0;
  int64_t z = 0;
  uint32_t ground = 0;
  uint32_t seen = 0;  ///< 1 if the cell has a point of any kind.

  /// A ground point at `place`, which is measured in cells.
  static PointSum of(Point place, double height) noexcept {
    const CellIndex cell = cell_at(place);
    const auto steps = [](double value) { return cell_at({value * kStepsInUnit + 0.5, 0}).x; };
    return {steps(place.x - static_cast<double>(cell.x)),
            steps(place.y - static_cast<double>(cell.y)), steps(height), 1, 1};
  }
  double mean(int64_t sum) const noexcept {
    return static_cast<double>(sum) / kStepsInUnit / ground;
  }

  struct Add {
    void operator()(PointSum& sum, const PointSum& more) const noexcept {
      sum = {sum.x + more.x, sum.y + more.y, sum.z + more.z, sum.ground + more.ground, 1};
    }
  };
};

/// Sets the height of each wanted cell that has ground points in it, beside it or on all sides, and
/// marks the cell as known.
void estimate_centres(Grid<PointSum>& sums, HeightGrid& grid, const SolverFor& solver_for);

}  // namespace pinpoly::terrain
