// Parallel loops and pipelines. TBB runs them.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

namespace pinpoly {

/// Runs `body` with `threads` threads for its parallel work. Zero means one thread for each core
/// that the process may use.
void with_threads(size_t threads, const std::function<void()>& body);

/// The number of threads that parallel work has here.
size_t thread_count();

/// Calls `body(first, end)` for ranges that make up 0 to `count`. One of `grain` is not divided.
void parallel_ranges(size_t count, size_t grain, const std::function<void(size_t, size_t)>& body);

template <class Body>
void parallel_for(size_t count, const Body& body) {
  parallel_ranges(count, 1, [&](size_t first, size_t end) {
    for (size_t i = first; i < end; ++i) body(i);
  });
}

template <class Items, class Body>
void parallel_for_each(Items&& items, const Body& body) {
  parallel_for(items.size(), [&](size_t i) { body(items.begin()[i]); });
}

/// A parallel loop for a caller that holds a lock or is a serial step of a pipeline. The waiting
/// thread takes up no unrelated task, which could deadlock.
void isolated_for(size_t count, const std::function<void(size_t)>& body);

struct PipelineStep {
  bool in_order;  ///< It takes one token at a time, in the order in which they were made.
  std::function<size_t(size_t)> run;  ///< Returns the token for the next step.
};

/// Takes each token that `next` makes through the steps, with at most `in_flight` on their way.
void run_pipeline(size_t in_flight, const std::function<std::optional<size_t>()>& next,
                  std::span<const PipelineStep> steps);

}  // namespace pinpoly
