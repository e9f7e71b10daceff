#pragma once

#include "io/table/table_sink.hpp"
#include "jobs/context.hpp"
#include "jobs/formats.hpp"

namespace pinpoly {

/// An output, and the files that appear with it.
struct Target {
  /// Refuses a path that may not be written, and creates any folder that `-o` named.
  Target(Context& context, OutputChoice output, bool overwrite);

  OutputChoice choice;
  OutputSet outputs;
  OutputFile* file = nullptr;  ///< Null for a folder, or where GDAL writes.
};

/// Whether an output of this format needs the points as WKB. With `spatial`, they stay geometries
/// in any format that has those.
bool needs_wkb(const table::Description& table, Format format, bool spatial);

/// For any format but lidar. `file` is null for a layer.
std::unique_ptr<PointSink> make_table_sink(const table::Rows& rows, const OutputChoice& output,
                                           OutputFile* file, OutputSet& outputs, const Plan& plan,
                                           Warnings& warnings);

}  // namespace pinpoly
