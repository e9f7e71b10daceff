#include "gpu_laz/task.hpp"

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
  // Even noise hardly grows when it is encoded. A chunk that outgrows this is left to the CPU.
  uint64_t coded = block ? count * task.stride : task.staging.size;
  if (task.device_work == DeviceWork::edit) coded += count * (1 + task.edited_bytes + job.added);
  if (task.device_work == DeviceWork::columns)
    coded = std::max<uint64_t>(coded, task.packed_bytes());
  const bool totals = makes_rows(task.device_work);
  const bool folds = task.device_work == DeviceWork::fold;
  const uint64_t rows = job.rows(task.count);
  if (totals && job.sends_rows()) coded = std::max(coded, rows * job.aggregation.row_bytes());
  if (folds) coded = std::max(coded, count * job.folding.cell_bytes());

  WorkLayout& work = task.work;
  work.slots = take(laz::slots_for(widest) * laz::Slots::kBytes);
  work.coded = {take(with_growth(coded) + laz::kReadAhead),
                static_cast<uint32_t>(with_growth(coded))};
  work.infos = take(layered ? count * sizeof(laz::PointInfo) : 0);
  if (!task.share) work.records = take(count * task.stride);
  const bool keeps = task.device_work == DeviceWork::keep && !block;
  work.ids = take(totals || keeps ? rows * sizeof(int32_t) : 0);
  work.points = take(totals ? count * sizeof(IntPoint) : 0);
  const size_t columns = folds ? job.folding.columns : job.aggregation.columns();
  work.columns = take(totals ? rows * columns * sizeof(double) : 0);
  work.links = take(folds ? count * kLinksPerPoint * sizeof(uint32_t) : 0);
  return start;
}

}  // namespace pinpoly::gpu_laz
