#include "support/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_pipeline.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <array>

#include "support/limits.hpp"

// ThreadSanitizer cannot see into the TBB library. So this file is built without it, and states the
// order that TBB guarantees: a `release` happens before each later `acquire` of the same address.
extern "C" [[gnu::weak]] void __tsan_acquire(const void*);  // NOLINT
extern "C" [[gnu::weak]] void __tsan_release(const void*);  // NOLINT

namespace pinpoly {
namespace {

void acquire(const void* at) { __tsan_acquire != nullptr ? __tsan_acquire(at) : void(); }
void release(const void* at) { __tsan_release != nullptr ? __tsan_release(at) : void(); }

/// Orders the tasks that it `run`s after its construction, and before its destruction.
struct ForkJoin {
  ForkJoin() { release(&start); }
  ~ForkJoin() { acquire(&end); }

  template <class Task>
  auto run(Task task) {
    const std::unique_ptr<const void, void (*)(const void*)> at_exit(&end, release);
    acquire(&start);
    return task();
  }

  char start = 0;
  char end = 0;
};

}  // namespace

void with_threads(size_t threads, const std::function<void()>& body) {
  const auto cores = static_cast<size_t>(tbb::info::default_concurrency());
  if (threads == 0) threads = std::min(cores, Limits::own().cores.value_or(cores));
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                  std::max(threads, cores));
  tbb::task_arena(static_cast<int>(threads)).execute(body);
}

size_t thread_count() { return tbb::this_task_arena::max_concurrency(); }

void parallel_ranges(size_t count, size_t grain, const std::function<void(size_t, size_t)>& body) {
  ForkJoin tasks;
  tbb::parallel_for(tbb::blocked_range<size_t>(0, count, grain), [&](const auto& range) {
    tasks.run([&] { body(range.begin(), range.end()); });
  });
}

void isolated_for(size_t count, const std::function<void(size_t)>& body) {
  tbb::this_task_arena::isolate([&] { parallel_for(count, body); });
}

void run_pipeline(size_t in_flight, const std::function<std::optional<size_t>()>& next,
                  std::span<const PipelineStep> steps) {
  using enum tbb::filter_mode;
  ForkJoin tasks;
  const std::array<char, 256> tokens{};  // Only their addresses are used.
  const auto call = [&](const PipelineStep& step, size_t token) {
    acquire(&tokens[token % tokens.size()]);
    if (step.in_order) acquire(&step);
    token = tasks.run([&] { return step.run(token); });
    if (step.in_order) release(&step);
    release(&tokens[token % tokens.size()]);
    return token;
  };
  std::optional<size_t> made;
  const PipelineStep source{true, [&](size_t) { return (made = next()).value_or(SIZE_MAX); }};
  auto chain = tbb::make_filter<void, size_t>(serial_in_order, [&](tbb::flow_control& flow) {
    const size_t token = call(source, SIZE_MAX);
    if (!made) flow.stop();
    return token;
  });
  for (const PipelineStep& step : steps) {
    chain =
        chain & tbb::make_filter<size_t, size_t>(step.in_order ? serial_in_order : parallel,
                                                 [&](size_t token) { return call(step, token); });
  }
  tbb::parallel_pipeline(in_flight,
                         chain & tbb::make_filter<size_t, void>(parallel, [](size_t) {}));
}

}  // namespace pinpoly
