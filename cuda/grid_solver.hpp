#pragma once

#include "support/timeline.hpp"
#include "terrain/solver.hpp"

namespace pinpoly::cuda {

std::unique_ptr<terrain::Solver> make_grid_solver(int device, bool fused, Timeline& timeline);

}  // namespace pinpoly::cuda
