// Point layers in GDAL's vector formats, by way of its Arrow interface.
#pragma once

#include "io/table/batch_source.hpp"
#include "io/table/table_sink.hpp"
#include "support/warnings.hpp"

namespace pinpoly::ogr {

/// Whether a driver other than that for CSV knows the file or folder.
bool recognises(const std::string& path);
/// The driver that writes files of this name, or nothing.
std::string driver_for(const std::string& path);

struct Layer {
  std::unique_ptr<table::BatchSource> source;
  std::vector<std::string> files;  ///< All that make up the data set.
};

/// With `times_as_text`, each date and time keeps its own zone, which Arrow's type cannot.
Layer open(const std::string& path, const std::string& layer, const ColumnChoice& choice,
           bool times_as_text);

/// `rows` must ask for WKB. With `repeats`, a feature may be written several times.
std::unique_ptr<PointSink> make_sink(const table::Rows& rows, const std::string& path,
                                     const std::string& driver, bool repeats, OutputSet& outputs,
                                     Warnings& warnings);

}  // namespace pinpoly::ogr
