#pragma once

#include "batch/run.hpp"
#include "commands/polygon_columns.hpp"

namespace pinpoly {

struct ClassifyOptions : RunOptions {
  ColumnOptions columns;
  std::optional<int> class_value;
  std::string class_from;
  std::map<std::string, int> class_map;
  std::optional<int> class_outside;
  uint8_t flags = 0;  ///< Bits of expr::PointFlag.
  std::optional<int> point_format;

  bool sets_classes() const noexcept { return class_value || !class_from.empty() || class_outside; }
  bool edits_points() const noexcept { return sets_classes() || flags != 0; }
  void validate() {
    outputs = Outputs::one_or_per_input;
    RunOptions::validate(true);
  }
};

/// Writes each point with its polygon's id, attributes, class or flags.
void classify(const ClassifyOptions& options, Run& run);

}  // namespace pinpoly
