#pragma once

#include "batch/run.hpp"
#include "io/raster/raster.hpp"
#include "terrain/filling.hpp"

namespace pinpoly {

struct TerrainOptions : RunOptions {
  std::optional<double> resolution;  ///< In metres.
  int iterations = 200'000;
  bool extend = false;

  void validate();
};

/// Makes a terrain model without gaps, from ground points or from one raster.
void make_terrain(const TerrainOptions& options, Run& run);

// The rest is shared by the command's two files.

/// How a grid of heights becomes a raster.
struct RasterLayout {
  raster::Description description;
  terrain::Window cells;
  bool rows_fall = false;  ///< The raster's first row has the greatest y.
  /// If set, it takes a cell's centre to the CRS of any polygons, outside which there is no data.
  const CrsMapping* to_polygons = nullptr;
};

/// Fills the holes, to within a millimetre, and writes the run's output. `reach` is for
/// `mark_outside`.
void fill_and_write(terrain::HeightGrid& grid, int64_t reach, const RasterLayout& layout,
                    const PolygonMatcher& matcher, const TerrainOptions& options, Run& run);

/// Averages the ground points' heights in each cell, and ends with `fill_and_write`.
std::unique_ptr<Consumer> make_height_sums(const TerrainOptions& options, Run& run);

}  // namespace pinpoly
