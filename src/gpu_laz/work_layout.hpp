#pragma once

#include "gpu_laz/task.hpp"

namespace pinpoly::gpu_laz {

/// Lays out a task's arrays side by side from `start`, and returns where they end. A team then
/// works within one or two pages. `task.staging.size` is the chunk's size, or zero for a block.
uint64_t lay_out(const JobParams& job, Task& task, uint64_t start) noexcept;

}  // namespace pinpoly::gpu_laz
