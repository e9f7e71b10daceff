#pragma once

#include "commands/stats/stats.hpp"
#include "stats/accumulator.hpp"
#include "support/text_pool.hpp"

namespace pinpoly {

/// Everything that `stats` has counted.
class Totals {
 public:
  explicit Totals(const StatsOptions& options);

  /// Returns 0, which stands for a missing value of `--by`, and then the number under which each of
  /// these values is totalled. The number of "0" to "255" is the value plus one. Thread-safe.
  std::vector<uint32_t> number(const std::vector<std::string>& categories);
  /// How many numbers have been given, with 0. Thread-safe.
  size_t categories() const noexcept { return count_; }
  /// The value of `--by` that has a number other than 0.
  std::string_view category(size_t number) const noexcept { return names_[number - 1]; }

  /// Writes a row for each polygon, or for each of its categories, and returns how many.
  uint64_t write_table(const PolygonLayer& layer, const PolygonSet& shapes, Output& output);

  // A .totals file holds the totals exactly, so that a job's shards add up to the bytes of the
  // whole.

  void write_file(const PolygonLayer& layer, const Counts& counts, std::span<const JobFile> inputs,
                  OutputFile& out);
  /// Adds the files, which must come from the same flags and polygons, and sets their counts.
  void read_files(const PolygonLayer& layer, std::span<JobFile> files, Warnings& warnings);

  stats::Accumulator accumulator;
  /// An input's type says that the categories are text, whatever they look like.
  std::atomic<bool> text_categories{false};

 private:
  const StatsOptions* options_;
  std::mutex mutex_;
  TextPool names_;
  std::atomic<size_t> count_{257};
  std::vector<bool> met_;  ///< Whether `number` has been given each name.
};

}  // namespace pinpoly
