// Delimited text and lidar keep their records as bytes. These take them to and from record batches,
// for when the output is of another format than the input.
#pragma once

#include "io/csv/csv_sink.hpp"
#include "io/las/las_source.hpp"
#include "io/table/table_sink.hpp"

namespace pinpoly::convert {

/// `second_pass` reads the same text again, to find the columns' types before any is written. It
/// is null for a pipe.
std::unique_ptr<table::Table> text_as_table(const csv::CsvSource& source,
                                            csv::CsvSource* second_pass, Warnings& warnings);

std::unique_ptr<table::Table> lidar_as_table(const las::LasSource& source, Warnings& warnings);

/// Writes UTF-8 with a header.
std::unique_ptr<PointSink> make_text_sink(const table::Rows& rows, char separator,
                                          csv::OutputOptions options, OutputFile& out,
                                          Warnings& warnings);

}  // namespace pinpoly::convert
