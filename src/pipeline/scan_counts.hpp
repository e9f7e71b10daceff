#pragma once

#include "match/polygon_matcher.hpp"
#include "query/binding.hpp"

namespace pinpoly {

struct Counts {
  uint64_t points = 0;
  uint64_t matched = 0;
  uint64_t rows = 0;

  void operator+=(const Counts& other) noexcept {
    points += other.points;
    matched += other.matched;
    rows += other.rows;
  }
};

/// What a scan saw of a chunk, of an input, or of all inputs.
struct ScanCounts : Counts {
  uint64_t chunks = 0;
  uint64_t chunks_skipped = 0;
  uint64_t chunks_on_gpu = 0;           ///< Decoded there.
  uint64_t chunks_finished_on_gpu = 0;  ///< Taken through the consumer's device version.
  uint64_t unusable = 0;
  uint64_t first_unusable_line = 0;
  const char* unusable_cause = nullptr;
  uint64_t unchosen = 0;
  CrsWarnings crs;
  FieldFaults faults;
  std::vector<uint64_t> tallies;  ///< As the Query numbers them.
  // In the source's coordinates. They explain why nothing matched, and are complete only then.
  Box extent;
  std::vector<Point> sample;

  void add(const ScanCounts& other);
  void add_tallies(std::span<const uint64_t> others);
  void take_sample(const PointBatch& batch);
  /// Warns of the faults in one input's counts.
  void warn(const SourceInfo& source, bool keeps_unmatched, Warnings& warnings) const;
};

}  // namespace pinpoly
