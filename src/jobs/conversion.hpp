#pragma once

#include <memory>

#include "io/points/sink.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/classify.hpp"
#include "jobs/formats.hpp"

namespace pinpoly {

/// What a conversion works with. All of it must outlive the conversion.
struct ConversionContext {
  const ClassifyPlan* plan;
  const OutputChoice* output;
  OutputFile* file;  ///< The output, unless it is a folder or GDAL writes it.
  Outputs* outputs;
  Warnings* warnings;
};

/// A point file on its way to an output, by the route that changes least: within a format the
/// records keep their bytes, and between formats they go by way of record batches.
class Conversion {
 public:
  /// Opens the points, and checks that the plan suits their format.
  static std::unique_ptr<Conversion> open(Input input, const ConversionContext& context);

  Conversion() = default;
  Conversion(const Conversion&) = delete;
  Conversion& operator=(const Conversion&) = delete;
  virtual ~Conversion() = default;

  virtual PointSource& source() noexcept = 0;
  /// Starts the output, and writes any files that belong beside it.
  virtual std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer) = 0;
};

/// From lidar to lidar.
std::unique_ptr<Conversion> open_lidar_conversion(const ConversionContext& context);

}  // namespace pinpoly
