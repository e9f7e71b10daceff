#pragma once

#include <memory>

#include "geometry/point.hpp"
#include "io/crs/crs.hpp"
#include "support/warnings.hpp"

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

  /// Warns if the most accurate transformation at `p` needs a datum grid that is not installed.
  /// PROJ then silently uses a coarser one. It costs about as much as `forward`.
  void warn_of_missing_grid(Point p, Warnings& warnings) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pinpoly
