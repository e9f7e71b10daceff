#include "gpu_laz/block_planner.hpp"

#include <utility>

namespace pinpoly::gpu_laz {

std::vector<BlockPlanner::Piece> BlockPlanner::plan(const JobParams& job,
                                                    std::span<const ChunkRequest> requests,
                                                    Space& space) {
  for (size_t i = 0; i < requests.size(); ++i) {
    const ChunkRequest& request = requests[i];
    if (per_input_ && std::exchange(input_, request.input->number) != request.input->number) {
      filled_ = 0;
      ends_unknown_ = false;
    }
    const Task* task =
        request.kind == ChunkRequest::Kind::task ? &space.tasks[request.task] : nullptr;
    if (request.kind == ChunkRequest::Kind::declined ||
        (task != nullptr && !task->is_due(DeviceWork::keep))) {
      close(false, false, job, space);
      ends_unknown_ = true;
      filled_ = 0;
      continue;
    }
    const bool keeps_nodes = request.input->keeps_nodes;
    const uint32_t kept = task != nullptr ? task->counts.kept : 0;
    const uint32_t whole = keeps_nodes || ends_unknown_ ? filled_ + kept : laz::Scheme::kUsualChunk;
    for (uint32_t first = 0; first < kept;) {
      const uint32_t count = std::min(kept - first, whole - filled_);
      runs_.push_back({i, request.task, first, count});
      first += count;
      filled_ += count;
      if (filled_ < whole) continue;
      close(keeps_nodes || !ends_unknown_, keeps_nodes, job, space);
      filled_ = 0;
    }
    if (per_input_ && request.is_last()) close(true, keeps_nodes, job, space);
  }
  close(false, false, job, space);
  return std::exchange(pieces_, {});
}

void BlockPlanner::close(bool complete, bool keeps_nodes, const JobParams& job, Space& space) {
  const std::vector<Run> runs = std::exchange(runs_, {});
  if (runs.empty()) return;
  const Task& first = space.tasks[runs.front().task];
  Task block{.device_work = DeviceWork::keep,
             .layout = first.layout,
             .stride = first.stride,
             .from_task = runs.front().task,
             .from_record = runs.front().first};
  for (const Run& run : runs) block.count += run.count;
  block.may_copy = first.may_copy && runs.size() == 1 && block.count == first.count &&
                   (keeps_nodes || block.count == laz::Scheme::kUsualChunk);
  const uint64_t end = lay_out(job, block, space.work_used);
  if (complete && block.count == filled_ && space.tasks_used < space.tasks.size() &&
      end <= space.work_bytes) {
    pieces_.push_back({runs.back().request,
                       space.tasks_used,
                       {block.work.records, block.count * block.stride},
                       block.may_copy});
    space.tasks[space.tasks_used++] = block;
    space.work_used = end;
    return;
  }
  for (const Run& run : runs) {
    const Task& task = space.tasks[run.task];
    pieces_.push_back(
        {run.request,
         std::nullopt,
         {task.work.records + uint64_t{run.first} * task.stride, run.count * task.stride},
         task.may_copy && run.count == task.count});
  }
}

}  // namespace pinpoly::gpu_laz
