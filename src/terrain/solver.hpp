#pragma once

#include <array>
#include <memory>

#include "support/interface.hpp"
#include "terrain/plane.hpp"

namespace pinpoly::terrain {

struct Progress {
  uint64_t steps = 0;
  bool settled = true;

  void add(const Progress& other) noexcept {
    steps += other.steps;
    settled = settled && other.settled;
  }
};

/// Lengths are in metres. docs/terrain.md explains the method.
struct ClothSettings {
  double resolution = 1;
  double threshold = 0.3;
  double rigidness = 1;
  int iterations = 2000;  ///< The limit at each level of each cloth.
  bool follows_slopes = true;
};

/// The ground's height at a cell's centre, and how far from that a ground point may lie.
struct GroundCell {
  float height = kVoid;
  float allowance = kVoid;
};

/// Laplace's equation in red-black order, with a plane for each colour. Cell (x, y) has the colour
/// (x + y) % 2, and lies at (x / 2, y) in its plane. The outermost cells do not change.
struct RedBlack {
  std::array<Plane<double>, 2> heights;
  /// How many neighbours a cell averages, or zero if it is fixed. Unused neighbours have height 0.
  std::array<Plane<uint8_t>, 2> neighbours;
  double omega;
  double at_rest;  ///< The solver stops once no cell changes by more in a sweep.
  int most_sweeps;
};

/// Runs the two solvers on grids in host memory. Every implementation gives the same bits.
class Solver : public Interface {
 public:
  /// `lowest` has each cell's lowest point, or kGap. At least one cell has a point.
  virtual Progress drape(const ClothSettings& settings, Plane<float> lowest,
                         Plane<GroundCell> ground) = 0;
  /// Solves in place, starting from the grid's heights.
  virtual Progress relax(const RedBlack& grid) = 0;
};

std::unique_ptr<Solver> make_cpu_solver();

}  // namespace pinpoly::terrain
