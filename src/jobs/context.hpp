#pragma once

#include <atomic>

#include "io/file/output_set.hpp"
#include "jobs/plan.hpp"
#include "jobs/report.hpp"

namespace pinpoly {

namespace grids {
class HeightModel;
}

/// What every part of a run shares. Any thread may use it.
struct Context {
  Context(const Plan& own_plan, const Callbacks& own_host)
      : plan(own_plan),
        host(own_host),
        warnings(plan.strict, host.warn),
        timeline(!plan.files.trace.empty()) {}

  template <class Step>
  auto timed(const char* name, Step step) {
    const Stage stage(timeline, name);
    return step();
  }

  /// Call in a `catch`. In a batch, notes that one file has failed. Otherwise, and for an error
  /// that no other file would escape, it throws again.
  void fail(FileResult& file);

  const Plan& plan;
  const Callbacks& host;
  Warnings warnings;
  Timeline timeline;
  ProtectedFiles inputs;
  std::shared_ptr<grids::HeightModel> terrain;  ///< Of --terrain.
  /// The inputs come from a folder, a pattern or a list, or are several.
  bool batch = false;
  /// Each has an output of its own.
  bool per_input = false;
  /// --fail-fast has met a failure.
  std::atomic<bool> stopping{false};
};

}  // namespace pinpoly
