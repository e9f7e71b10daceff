#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "geometry/polygon_set.hpp"
#include "geometry/predicates.hpp"
#include "io/csv/sample.hpp"
#include "jobs/job.hpp"

namespace pinpoly {

/// `pinpoly classify`, flag by flag. docs/commands.md gives their meanings.
struct ClassifyPlan {
  std::string points;
  std::string points_crs;
  std::string points_layer;
  ColumnChoice columns;
  csv::TextOptions text;

  std::string polygons;
  std::string layer;
  std::string where;
  std::string polygons_crs;
  Boundary boundary = Boundary::inside;
  Overlap overlap = Overlap::first;
  bool wrap_longitude = false;

  std::string output;
  std::string format;
  std::string id;
  std::vector<std::string> fields;
  std::string prefix;
  bool formula_guard = true;

  std::optional<int> class_value;
  std::string class_from;
  std::map<std::string, int> class_map;
  std::optional<int> class_outside;
  uint8_t flags = 0;  ///< Bits of las::Flag.
  std::optional<int> point_format;

  EngineOptions engine;
  RunFiles files;
  bool strict = false;

  bool sets_classes() const noexcept { return class_value || !class_from.empty() || class_outside; }
  bool edits_points() const noexcept { return sets_classes() || flags != 0; }
};

struct Report {
  std::string output;
  uint64_t points = 0;
  uint64_t matched = 0;
  uint64_t rows = 0;
  uint64_t polygons = 0;
  uint64_t chunks = 0;
  uint64_t chunks_skipped = 0;
  std::optional<Transfer> transfer;  ///< Absent if the CPU did the work.
  std::string device;
  size_t threads = 0;
  double seconds = 0;
  std::vector<std::string> warnings;
};

/// Writes the output and any report or trace, all or none. Throws Error.
Report classify(const ClassifyPlan& plan, const Host& host);

}  // namespace pinpoly
