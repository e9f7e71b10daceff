// Formats of text that would pass for a delimited table, and give wrong points or a wrong file.
#pragma once

#include "io/csv/layout.hpp"

namespace pinpoly::csv {

/// Throws for JSON, XML and PTX. `text` is the start of the file, after any byte order mark.
void refuse_lookalike(const std::string& file, std::string_view text);

/// Throws if the lines above the table count its rows, as in PTS, PLY and PCD. They are copied, so
/// an output with other rows would be wrong.
void refuse_counted_rows(const std::string& file, const Layout& layout);

}  // namespace pinpoly::csv
