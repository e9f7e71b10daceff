#pragma once

#include "io/points/row_store.hpp"
#include "io/table/batch_source.hpp"
#include "io/table/table_sink.hpp"

namespace pinpoly::table {

/// Writes an output from its rows. It must be thread-safe.
using WriteTable = std::function<void(size_t output, BatchSource& rows)>;

/// Holds the rows of `rows.table`, with any WKB that it asks for.
std::unique_ptr<RowStore> make_row_store(const Rows& rows, WriteTable write);

/// Gives a sink that adds no columns every row of its source, and finishes it.
void write_all(BatchSource& source, PointSink& sink);

}  // namespace pinpoly::table
