#pragma once

#include <memory>
#include <string>
#include <vector>

#include "geometry/point.hpp"
#include "io/crs/crs.hpp"

namespace pinpoly {

/// Takes positions from one CRS to another and back, with PROJ, never using the network.
/// Thread-safe: each thread works on its own copy.
class Transformation {
 public:
  Transformation(const Crs& from, const Crs& to);
  Transformation(const Transformation&) = delete;
  Transformation& operator=(const Transformation&) = delete;
  ~Transformation();

  // A position that cannot be transformed comes back not finite.
  Point forward(Point p) const;
  Point inverse(Point p) const;

  /// The datum grids that the best transformation for `area`, which is in the target CRS, needs
  /// and that are not installed. PROJ takes a coarser one without a word.
  std::vector<std::string> missing_grids(const Box& area) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pinpoly
