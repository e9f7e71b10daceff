#pragma once

#include "support/timeline.hpp"
#include "support/warnings.hpp"

namespace pinpoly {

/// Where a job reports its warnings, its timings and the reasons for its choices. Thread-safe.
struct Log {
  Warnings warnings;
  Timeline timeline;
  Warnings::Listener explain = [](const std::string&) {};  ///< Shown under `-v`.

  /// Runs `step` as one stage of the timeline, and returns its result.
  template <class Step>
  auto timed(const char* name, Step step) {
    const Stage stage(timeline, name);
    return step();
  }
};

}  // namespace pinpoly
