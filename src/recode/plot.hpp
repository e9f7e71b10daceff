#pragma once

#include "recode/task.hpp"

namespace pinpoly::recode {

/// Lays out a task's arrays side by side from `start`, and returns where they end. A team then
/// works within one or two pages. The task's cargo size is that of its input, or zero for a block.
uint64_t lay_out(const Job& job, Task& task, uint64_t start) noexcept;

}  // namespace pinpoly::recode
