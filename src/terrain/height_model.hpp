#pragma once

#include "io/crs/transformation.hpp"
#include "io/raster/raster.hpp"
#include "support/warnings.hpp"
#include "terrain/grid.hpp"

namespace pinpoly::terrain {

/// The raster of `--terrain`, of which only the parts under the points are read. Thread-safe.
class HeightModel {
 public:
  /// Takes positions from the points' CRS to the raster's, and heights back.
  struct Mapping {
    std::unique_ptr<Transformation> transformation;
    double height_scale = 1;
  };

  HeightModel(const std::string& path, size_t budget, Warnings& warnings);

  const raster::Description& description() const noexcept { return reader_.description(); }
  /// `crs` may be empty. The result lives as long as this.
  const Mapping& mapping(const std::string& crs, const std::string& name, const std::string& lack,
                         Warnings& warnings);
  /// Writes the terrain's height under each point, in the points' unit, or NaN.
  void sample(const Mapping& mapping, const void* points, const PointCoding& coding,
              std::span<double> heights);

 private:
  raster::Reader reader_;
  Grid<double> heights_;
  std::mutex mutex_;
  std::map<std::string, Mapping> mappings_;
};

}  // namespace pinpoly::terrain
