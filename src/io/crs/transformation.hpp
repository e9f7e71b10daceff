#pragma once

#include <memory>
#include <string>
#include <vector>

#include "geometry/point.hpp"
#include "io/crs/crs.hpp"

namespace pinpoly {

/// Transforms positions between two CRSs with PROJ, never using the network. Thread-safe: each
/// thread works on its own copy of the PROJ operation.
class Transformation {
 public:
  Transformation(const Crs& from, const Crs& to);
  ~Transformation();

  // A position that cannot be transformed comes back not finite.
  Point forward(Point p) const;
  Point inverse(Point p) const;

  /// Lists the datum grids that the most accurate transformation for `area` needs but that are not
  /// installed. PROJ then silently uses a coarser one. `area` is in the target CRS.
  std::vector<std::string> missing_grids(const Box& area) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pinpoly
