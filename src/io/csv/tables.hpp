// Converts between delimited text and Arrow record batches, when the input's and the output's
// formats differ.
#pragma once

#include "io/csv/csv_sink.hpp"
#include "io/table/table_sink.hpp"

namespace pinpoly::csv {

/// How the columns' types are found before any row is written.
struct TypeSearch {
  CsvSource* text = nullptr;  ///< Reads the same text again. It is null for a pipe.
  bool may_guess = false;     ///< As `ReadRequest::may_guess_types`.
};

std::unique_ptr<table::Table> text_as_table(const CsvSource& source, TypeSearch search,
                                            Warnings& warnings);

/// The same with every column as text, so that each value keeps its spelling.
std::unique_ptr<table::Table> text_as_spelled(const CsvSource& source, Warnings& warnings);

/// Writes a table as UTF-8 text with a header.
std::unique_ptr<PointSink> make_text_sink(const table::Rows& rows, char separator,
                                          OutputOptions options, OutputFile& out,
                                          Warnings& warnings);

}  // namespace pinpoly::csv
