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

/// The mean of one cell's ground points. It lies on any plane that they lie on.
struct Centroid {
  double x = 0;  ///< In cells, from the cell's centre.
  double y = 0;
  double z = 0;
  double count = 0;
};

/// The centroids of a window, with a margin on all sides.
struct Centroids {
  static constexpr int kMargin = 16;

  Plane<Centroid> cells;
  /// A summed-area table of the cells that have a centroid. It has one more row and column.
  Plane<int> before;
  Plane<uint8_t> wanted;  ///< Zero for a cell that is to get no height.
};

/// Runs the solvers on grids in host memory. Every implementation gives the same bits.
class Solver : public Interface {
 public:
  /// `lowest` has each cell's lowest point, or kGap. At least one cell has a point.
  virtual Progress drape(const ClothSettings& settings, Plane<float> lowest,
                         Plane<GroundCell> ground) = 0;
  /// Solves in place, starting from the grid's heights.
  virtual Progress relax(const RedBlack& grid) = 0;
  /// Gives each cell within the margin the height at its centre, or NaN if it is a gap. Several
  /// threads may call this at once.
  virtual void estimate(const Centroids& centroids, Plane<double> heights) = 0;
};

std::unique_ptr<Solver> make_cpu_solver();

}  // namespace pinpoly::terrain
