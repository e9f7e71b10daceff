#pragma once

#include <memory>

#include "io/file/output_file.hpp"
#include "io/points/source.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/classify.hpp"
#include "jobs/formats.hpp"

namespace pinpoly {

/// A point file on its way to an output of the same family.
class Conversion {
 public:
  /// Opens the points, and checks that the plan suits their format.
  static std::unique_ptr<Conversion> open(const ClassifyPlan& plan, Format output,
                                          Warnings& warnings);

  Conversion() = default;
  Conversion(const Conversion&) = delete;
  Conversion& operator=(const Conversion&) = delete;
  virtual ~Conversion() = default;

  virtual PointSource& source() noexcept = 0;
  /// Starts `out`, and writes any files that belong beside it.
  virtual std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer, OutputFile& out,
                                               Outputs& outputs) = 0;
};

}  // namespace pinpoly
