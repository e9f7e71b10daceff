#include "jobs/offload/block_planner.hpp"

#include <utility>

#include "gpu_laz/work_layout.hpp"

namespace pinpoly::offload {

using gpu_laz::Task;

std::vector<BlockPlanner::Piece> BlockPlanner::plan(const gpu_laz::JobParams& job,
                                                    std::span<const Ticket> tickets, Room& room) {
  for (size_t i = 0; i < tickets.size(); ++i) {
    const Ticket& ticket = tickets[i];
    if (per_input_ && std::exchange(input_, ticket.input->number) != ticket.input->number) {
      filled_ = 0;
      lost_ = false;
    }
    const Task* task = ticket.kind == Ticket::Kind::task ? &room.tasks[ticket.task] : nullptr;
    if (ticket.kind == Ticket::Kind::declined ||
        (task != nullptr && task->status != Task::Status::done)) {
      close(false, false, job, room);
      lost_ = true;
      filled_ = 0;
      continue;
    }
    const bool by_node = ticket.input->by_node;
    const uint32_t kept = task != nullptr ? task->counts.kept : 0;
    const uint32_t whole = by_node || lost_ ? filled_ + kept : laz::Scheme::kUsualChunk;
    for (uint32_t first = 0; first < kept;) {
      const uint32_t count = std::min(kept - first, whole - filled_);
      runs_.push_back({i, ticket.task, first, count});
      first += count;
      filled_ += count;
      if (filled_ < whole) continue;
      close(by_node || !lost_, by_node, job, room);
      filled_ = 0;
    }
    if (per_input_ && ticket.is_last()) close(true, by_node, job, room);
  }
  close(false, false, job, room);
  return std::exchange(pieces_, {});
}

void BlockPlanner::close(bool complete, bool by_node, const gpu_laz::JobParams& job, Room& room) {
  const std::vector<Run> runs = std::exchange(runs_, {});
  if (runs.empty()) return;
  const Task& first = room.tasks[runs.front().task];
  Task block{.layout = first.layout,
             .stride = first.stride,
             .from_task = runs.front().task,
             .from_record = runs.front().first};
  for (const Run& run : runs) block.count += run.count;
  block.may_copy = first.may_copy && runs.size() == 1 && block.count == first.count &&
                   (by_node || block.count == laz::Scheme::kUsualChunk);
  const uint64_t end = gpu_laz::lay_out(job, block, room.work_used);
  if (complete && block.count == filled_ && room.tasks_used < room.tasks.size() &&
      end <= room.work_bytes) {
    pieces_.push_back({runs.back().ticket,
                       room.tasks_used,
                       {block.work.records, block.count * block.stride},
                       block.may_copy});
    room.tasks[room.tasks_used++] = block;
    room.work_used = end;
    return;
  }
  for (const Run& run : runs) {
    const Task& task = room.tasks[run.task];
    pieces_.push_back(
        {run.ticket,
         std::nullopt,
         {task.work.records + uint64_t{run.first} * task.stride, run.count * task.stride},
         task.may_copy && run.count == task.count});
  }
}

}  // namespace pinpoly::offload
