#pragma once

#include "io/parquet/parquet_source.hpp"
#include "io/table/table_sink.hpp"

namespace pinpoly::parquet {

/// Writes each of the source's files again with the new columns, and copies its own undecoded.
/// `out` takes a single file. For a folder it is null, and `folder` takes one for each.
std::unique_ptr<PointSink> make_appending_sink(const PointsSource& source,
                                               const NewColumns& columns, OutputFile* out,
                                               const std::string& folder, OutputSet& outputs);

/// Encodes any table as Parquet, and as GeoParquet if it has geometries.
std::unique_ptr<PointSink> make_sink(const table::Rows& rows, const WriteRequest& request);

}  // namespace pinpoly::parquet
