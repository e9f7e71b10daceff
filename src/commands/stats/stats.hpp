#pragma once

#include "batch/run.hpp"
#include "commands/polygon_columns.hpp"

namespace pinpoly {

struct StatsOptions : RunOptions {
  StatsOptions() {
    polygons.match.overlap = Overlap::all;
    filter.drops_withheld = true;
  }

  ColumnOptions columns;
  std::vector<std::string> values;
  std::vector<double> percentiles;
  double percentile_error = 0.001;
  std::vector<std::string> measures;
  std::vector<std::string> by;
  std::string group;
  bool area = false;

  void validate();
};

/// Writes a row of counts and statistics for each polygon. The inputs are points, or the .totals
/// files of a job's shards.
void summarise(const StatsOptions& options, Run& run);

}  // namespace pinpoly
