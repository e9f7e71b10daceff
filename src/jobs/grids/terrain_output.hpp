#pragma once

#include "io/raster/description.hpp"
#include "jobs/grids/filling.hpp"
#include "jobs/matcher.hpp"

namespace pinpoly::grids {

/// How a Relief becomes a raster.
struct Sheet {
  raster::Description description;
  Window cells;
  bool rows_fall = false;  ///< The raster's first row has the greatest y.
  bool masked = false;     ///< There is no data outside the polygons.
  /// If set, it takes a cell's centre to their CRS.
  const CrsMapping* alignment = nullptr;
};

/// Fills the holes, to within a millimetre, and writes the result. `reach` is for `mark_outside`.
void complete_terrain(Relief& relief, int64_t reach, const Sheet& sheet, const Matcher& matcher,
                      Target& target, SolverChoice& solvers, Context& context, Report& report);

/// `terrain` on a raster.
void fill_raster(Context& context, Target& target, Report& report);

}  // namespace pinpoly::grids
