// The lines that `pinpoly info` prints for a table.
#pragma once

#include "io/crs/describe.hpp"
#include "io/table/batch_source.hpp"

namespace pinpoly::table {

/// Says where a table's points are. `reading` is null if that is not certain.
std::string points_facts(const Reading* reading, const std::vector<std::string>& names,
                         const std::string& crs);

std::string table_facts(std::string_view format, const BatchSource& source);

}  // namespace pinpoly::table
