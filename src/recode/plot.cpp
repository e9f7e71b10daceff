#include "recode/plot.hpp"

#include <utility>

#include "io/laz/coder/chunks.hpp"

namespace pinpoly::recode {

uint64_t lay_out(const Job& job, Task& task, uint64_t start) noexcept {
  const auto take = [&](uint64_t bytes) {
    return std::exchange(start, start + (bytes + 127) / 128 * 128);
  };
  const uint64_t count = task.count;
  const bool layered = task.layout.format.extended();
  const bool block = task.cargo.size == 0;
  const laz::RecordLayout widest{task.layout.format, task.stride};
  const auto with_growth = [&](uint64_t bytes) {
    return bytes + bytes / 8 + 2 * widest.layered_head_size() + 1024;
  };
  // Even noise hardly grows. A chunk that does is left to the host.
  uint64_t coded = block ? count * task.stride : task.cargo.size;
  if (job.aim == Aim::edit) coded += count * (2 + job.added);

  Plot& plot = task.plot;
  plot.slots = take(laz::slots_for(widest) * laz::Slots::kBytes);
  plot.coded = {take(with_growth(coded) + 16), static_cast<uint32_t>(with_growth(coded))};
  plot.hints = take(layered ? count * sizeof(laz::Hint) : 0);
  plot.records = take(count * task.stride);
  plot.ids = take(job.aim == Aim::edit || block ? 0 : count * sizeof(int32_t));
  plot.points = take(job.aim == Aim::total ? count * sizeof(IntPoint) : 0);
  plot.columns = take(count * job.recipe.columns() * sizeof(double));
  return start;
}

}  // namespace pinpoly::recode
