#include "support/threads.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "support/limits.hpp"

namespace pinpoly {

void with_threads(size_t threads, const std::function<void()>& body) {
  const auto cores = static_cast<size_t>(tbb::info::default_concurrency());
  if (threads == 0) threads = std::min(cores, Limits::own().cores.value_or(cores));
  const tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                  std::max(threads, cores));
  tbb::task_arena(static_cast<int>(threads)).execute(body);
}

size_t thread_count() { return tbb::this_task_arena::max_concurrency(); }

void isolated_for(size_t count, const std::function<void(size_t)>& body) {
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, count, body); });
}

}  // namespace pinpoly
