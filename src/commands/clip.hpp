#pragma once

#include "batch/run.hpp"

namespace pinpoly {

struct ClipOptions : RunOptions {
  bool invert = false;

  void validate() {
    outputs = Outputs::one_or_per_input;
    RunOptions::validate(filter.conditions.empty());
  }
};

/// Writes the points that lie in any polygon, or with `invert` the other points.
void clip(const ClipOptions& options, Run& run);

}  // namespace pinpoly
