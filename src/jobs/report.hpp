// The figures of a run, and the JSON files that describe it.
#pragma once

#include <string>
#include <vector>

#include "io/points/source.hpp"
#include "jobs/plan.hpp"
#include "support/timeline.hpp"

namespace pinpoly {

/// The `version` of every report. It rises only if a key changes its meaning.
constexpr int kReportVersion = 1;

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

/// One input, and what became of it.
struct FileResult {
  enum class Status : uint8_t { pending, done, skipped, failed };

  std::string input;
  std::string relative;  ///< Its path below the folder that all inputs share.
  std::string output;
  Status status = Status::pending;
  Counts counts;
  double seconds = 0;
  std::string error;
  std::vector<std::string> neighbours;  ///< Other inputs that bear on its result.
};

struct Report {
  Verb verb = Verb::classify;
  std::string output;
  Counts counts;
  uint64_t polygons = 0;
  uint64_t polygons_indexed = 0;
  uint64_t chunks = 0;
  uint64_t chunks_skipped = 0;
  uint64_t chunks_on_gpu = 0;  ///< Of LAZ, decoded there.
  LazCodec codec = LazCodec::none;
  uint64_t outputs = 0;
  std::optional<Transfer> transfer;  ///< Absent if the CPU did the work.
  std::string device;
  std::optional<terrain::Progress> solved;
  bool from_raster = false;  ///< The counts are of cells.
  size_t threads = 0;
  double seconds = 0;
  std::vector<std::string> warnings;
  bool batch = false;
  std::vector<FileResult> files;
  std::string plan_text;  ///< Of a dry run.

  size_t count(FileResult::Status status) const noexcept;
};

std::string report_json(const Report& report, const Timeline& timeline);

/// The Trace Event format, which Perfetto and chrome://tracing open.
std::string trace_json(const std::vector<Interval>& intervals);

}  // namespace pinpoly
