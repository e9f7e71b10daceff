#pragma once

#include "terrain/outline.hpp"
#include "terrain/solver.hpp"

namespace pinpoly::terrain {

/// Gives the solver for work that would take one core about that many seconds.
using SolverFor = std::function<terrain::Solver&(double core_seconds)>;

/// A terrain that is being built. Heights are NaN except in the cells that are marked as known.
struct HeightGrid {
  explicit HeightGrid(size_t own_budget)
      : budget(own_budget), heights(std::nan(""), budget / 2), marks(0, budget / 8) {}

  size_t budget;
  Grid<double> heights;
  Grid<uint8_t> marks;
  Window extent;
};

/// Gives each wanted cell the mean of its wanted neighbours' heights, to within `tolerance`.
terrain::Progress fill_holes(HeightGrid& grid, double tolerance, int most_sweeps,
                             const SolverFor& solver_for);

}  // namespace pinpoly::terrain
