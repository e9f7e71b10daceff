#pragma once

#include <set>

#include "jobs/grids/frame.hpp"
#include "jobs/grids/solver_choice.hpp"

namespace pinpoly::grids {

/// The ground under all lidar of one CRS.
///
/// Cloths fall on tiles of a fixed size and place, each with a margin. So the result does not
/// depend on how the points are divided into files, nor on the memory.
class GroundModel {
 public:
  static constexpr int64_t kTile = 1024;

  GroundModel(const Frame& frame, const terrain::ClothSettings& settings, size_t budget);

  /// The cells whose points bear on the ground within a box.
  static Window reach_of(const Box& box, const Frame& frame, double resolution);

  /// Thread-safe. NaN heights are passed over.
  void add(std::span<const IntPoint> points, const Scaling& scaling, const double* heights,
           const std::string& name);
  /// Only the tiles that have points by now will get a ground. Later points serve as margins.
  void choose_tiles();
  void solve(SolverChoice& solvers, Timeline& timeline);
  /// Calls `found` with the number of each point of the ground. Thread-safe.
  void for_each_ground_point(std::span<const IntPoint> points, const Scaling& scaling,
                             const double* heights, const std::function<void(size_t)>& found);

 private:
  Window cells_in_use(Spot tile);

  Frame frame_;
  terrain::ClothSettings settings_;
  std::atomic<uint64_t> points_{0};
  Grid<float> lowest_;
  Grid<terrain::GroundCell> ground_;
  std::set<Spot> tiles_;
};

}  // namespace pinpoly::grids
