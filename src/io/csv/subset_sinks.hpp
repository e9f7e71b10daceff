// Some of a CsvSource's rows, unchanged, under its header: in one file, or spread over many.
#pragma once

#include "io/csv/csv_source.hpp"
#include "io/points/row_store.hpp"

namespace pinpoly::csv {

/// Writes the points that `Matches::points` lists, and any blank lines and comments.
std::unique_ptr<PointSink> make_subset_sink(const CsvSource& source, Compression compression,
                                            OutputFile& out);

std::unique_ptr<RowStore> make_row_store(const CsvSource& source, Compression compression,
                                         RowStore::Create create);

}  // namespace pinpoly::csv
