// LAS stores a text as an integer code, so a table beside the file explains the codes.
#pragma once

#include "io/las/extra_bytes.hpp"
#include "io/points/format.hpp"

namespace pinpoly::las {

/// The rows of the legend beside a file, as CSV, for those of its fields that `replaced` lacks.
std::string legend_rows(const LasFile& file, const std::vector<Column>& replaced = {});

/// Writes the legend for the output `path`: the rows of the input that still hold, and `added`.
void write_legend(std::string kept, const std::vector<ExtraBytesPlan::Code>& added,
                  const std::string& path, const WriteRequest& request);

}  // namespace pinpoly::las
