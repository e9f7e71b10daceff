#include "gpu_laz/work_layout.hpp"

#include <utility>

#include "io/laz/coder/chunks.hpp"

namespace pinpoly::gpu_laz {

uint64_t lay_out(const JobParams& job, Task& task, uint64_t start) noexcept {
  const auto take = [&](uint64_t bytes) {
    return std::exchange(start, start + (bytes + 127) / 128 * 128);
  };
  const uint64_t count = task.count;
  const bool layered = task.layout.format.extended();
  const bool block = task.staging.size == 0;
  const laz::RecordLayout widest{task.layout.format, task.stride};
  const auto with_growth = [&](uint64_t bytes) {
    return bytes + bytes / 8 + 2 * widest.layered_head_size() + 1024;
  };
  // Even noise hardly grows. A chunk that does is left to the host.
  uint64_t coded = block ? count * task.stride : task.staging.size;
  if (job.device_work == DeviceWork::edit) coded += count * (2 + job.added);

  WorkLayout& work = task.work;
  work.slots = take(laz::slots_for(widest) * laz::Slots::kBytes);
  work.coded = {take(with_growth(coded) + 16), static_cast<uint32_t>(with_growth(coded))};
  work.hints = take(layered ? count * sizeof(laz::Hint) : 0);
  work.records = take(count * task.stride);
  work.ids = take(job.device_work == DeviceWork::edit || block ? 0 : count * sizeof(int32_t));
  work.points = take(job.device_work == DeviceWork::total ? count * sizeof(IntPoint) : 0);
  work.columns = take(count * job.recipe.columns() * sizeof(double));
  return start;
}

}  // namespace pinpoly::gpu_laz
