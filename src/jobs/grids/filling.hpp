#pragma once

#include "jobs/grids/solver_choice.hpp"
#include "terrain/outline.hpp"

namespace pinpoly::grids {

/// A terrain in the making. Its heights are NaN but in the cells that are marked as known.
struct Relief {
  explicit Relief(size_t own_budget)
      : budget(own_budget), heights(std::nan(""), budget / 2), marks(0, budget / 8) {}

  size_t budget;
  Grid<double> heights;
  Grid<uint8_t> marks;
  Window extent;
};

/// Gives each wanted cell the mean of its wanted neighbours' heights, to within `tolerance`.
void fill_holes(Relief& relief, double tolerance, int most_sweeps, SolverChoice& solvers);

}  // namespace pinpoly::grids
