#pragma once

#include <cstddef>
#include <functional>

namespace pinpoly {

/// Runs `body` with `threads` threads for its parallel work. Zero means one thread for each core
/// that the process may use.
void with_threads(size_t threads, const std::function<void()>& body);

/// The number of threads that parallel work has here.
size_t thread_count();

/// A parallel loop for a caller that holds a lock or is a serial stage of a pipeline. The waiting
/// thread takes up no unrelated task, which could deadlock.
void isolated_for(size_t count, const std::function<void(size_t)>& body);

}  // namespace pinpoly
