#pragma once

#include "commands/stats/categories.hpp"
#include "commands/stats/measures.hpp"
#include "stats/accumulator.hpp"

namespace pinpoly {

/// Everything that `stats` has counted.
class Totals {
 public:
  /// Both must outlive this.
  Totals(const StatsOptions& own_options, const Measures& own_measures);

  /// Writes a row for each polygon or group, or for each of its categories, and returns how many.
  uint64_t write_table(const PolygonLayer& layer, const PolygonSet& shapes,
                       std::span<const double> areas, Output& output);

  // A .totals file holds the totals exactly, so that a job's shards add up to the bytes of the
  // whole.
  void write_file(const PolygonLayer& layer, const Counts& counts, std::span<const JobFile> inputs,
                  OutputFile& out);
  /// Adds the files, which must come from the same flags and polygons, and sets their counts.
  void read_files(const PolygonLayer& layer, std::span<JobFile> files, Warnings& warnings);

  /// Throws OverLimit if there are too many categories or distinct values. Thread-safe.
  void check_limits() const;

  const StatsOptions& options;
  const Measures& measures;
  stats::Accumulator accumulator;
  CategoryNumbers categories;
  std::vector<ValueType> types;                  ///< Of each series.
  std::map<size_t, stats::Dictionary> distinct;  ///< For the series that count distinct values.
  uint64_t other_layers = 0;                     ///< A hash of the layers of `--with`.
  std::string crs;                               ///< The points', if areas need it.
};

/// The polygons that each row of the table stands for: one, or those of a `--group`.
std::vector<std::vector<int32_t>> polygons_by_row(const StatsOptions& options,
                                                  const PolygonLayer& layer);

}  // namespace pinpoly
