#pragma once

#include "batch/run.hpp"
#include "commands/polygon_columns.hpp"

namespace pinpoly {

struct SplitOptions : RunOptions {
  SplitOptions() { polygons.match.overlap = Overlap::all; }

  ColumnOptions columns;
  bool keep_empty = false;

  void validate();
};

/// Writes a file for each polygon, or for each value of the fields in the output's template.
void split(const SplitOptions& options, Run& run);

}  // namespace pinpoly
