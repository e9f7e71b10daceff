// Point layers in GDAL's vector formats, by way of its Arrow interface.
#pragma once

#include "io/table/batch_source.hpp"
#include "io/table/table_sink.hpp"

namespace pinpoly::ogr {

/// Whether a driver other than that for CSV knows the file or folder.
bool recognises(const std::string& path);
/// The driver that writes files of this name, or nothing.
std::string driver_for(const std::string& path);

OpenSource open(ReadRequest& request);
std::unique_ptr<PointSink> write_table(const table::Rows& rows, const WriteRequest& request);

}  // namespace pinpoly::ogr
