#pragma once

#include "batch/run.hpp"

namespace pinpoly {

struct GroundOptions : RunOptions {
  terrain::ClothSettings cloth;

  void validate() {
    outputs = Outputs::one_or_per_input;
    filter.drops_withheld = true;
    // Low and high noise neither bear the cloth nor lose their class.
    if (filter.only_classes.empty())
      filter.ignored_classes.insert(filter.ignored_classes.end(), {7, 18});
    if (output == "-" && format.empty()) format = "laz";
    RunOptions::validate(false);
  }
};

/// Finds the ground with a cloth simulation, and writes the points with the ground in class 2.
void ground(const GroundOptions& options, Run& run);

}  // namespace pinpoly
