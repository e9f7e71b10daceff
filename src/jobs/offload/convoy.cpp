#include "jobs/offload/convoy.hpp"

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "gpu_laz/work_layout.hpp"

namespace pinpoly::offload {
namespace {

using gpu_laz::DeviceWork;
using gpu_laz::Task;

/// The most blocks for each task. Any others come back raw.
constexpr size_t kBlocksPerTask = 2;

size_t padded(size_t bytes) { return (bytes + 15) / 16 * 16; }

}  // namespace

void for_each_apart(size_t count, const std::function<void(size_t)>& body) {
  tbb::this_task_arena::isolate([&] { tbb::parallel_for(size_t{0}, count, body); });
}

Task Convoy::task_for(const Ticket& ticket, Load& load) const noexcept {
  Task task = ticket.input->task;
  task.count = ticket.points();
  task.staging = {load.up, ticket.bytes};
  load.work = gpu_laz::lay_out(*job_, task, load.work);
  ++load.tasks;
  load.up += padded(ticket.bytes);
  if (job_->device_work == DeviceWork::total) return task;
  const bool spliced = job_->device_work == DeviceWork::edit && task.layout.format.extended();
  const size_t added = size_t{task.count} * (1 + job_->added) / 4;
  load.down += growth_ * padded(added + (spliced ? 0 : ticket.bytes + ticket.bytes / 16) + 256);
  return task;
}

bool Convoy::fits(const Load& load, const Limits& limits) const noexcept {
  // Blocks take about as much as the chunks that they come from.
  return load.tasks <= limits.tasks && std::max(load.up, load.down) <= limits.staging_bytes &&
         load.work * (job_->device_work == DeviceWork::keep ? 2 : 1) <= limits.work_bytes;
}

/// Memory is sized by the first load, since pinning it takes time. It grows only if a later load
/// would be much larger, since freeing stops the whole device.
void Convoy::make_room(std::deque<Ticket>& queue) {
  Load wanted;
  Load next;
  bool first_fits = true;
  for (Ticket& ticket : queue) {
    if (ticket.kind == Ticket::Kind::unread) break;
    if (ticket.kind != Ticket::Kind::task) continue;
    task_for(ticket, next = wanted);
    if (!fits(next, limits_) && wanted.tasks > 0) break;
    if (!fits(next, limits_)) {
      ticket.kind = Ticket::Kind::declined;
      continue;
    }
    wanted = next;
    first_fits = first_fits && (wanted.tasks > 1 || fits(wanted, reserved_));
  }
  if (first_fits &&
      fits(wanted, {reserved_.tasks * 2, reserved_.staging_bytes * 2, reserved_.work_bytes * 2}))
    return;
  const auto roomy = [](size_t need, size_t limit) {
    return std::min(padded(need + need / 16), limit);
  };
  reserved_ = {
      roomy(wanted.tasks, limits_.tasks),
      roomy(std::max(wanted.up, wanted.down), limits_.staging_bytes),
      roomy(wanted.work * (job_->device_work == DeviceWork::keep ? 2 : 1), limits_.work_bytes)};
  batch_->reserve(
      reserved_.tasks * (job_->device_work == DeviceWork::keep ? 1 + kBlocksPerTask : 1),
      reserved_.staging_bytes, reserved_.work_bytes);
}

void Convoy::launch(std::deque<Ticket>& queue) {
  make_room(queue);
  load_ = {};
  for (; !queue.empty() && queue.front().kind != Ticket::Kind::unread; queue.pop_front()) {
    Ticket& ticket = queue.front();
    if (ticket.kind == Ticket::Kind::task) {
      Load next = load_;
      const Task task = task_for(ticket, next);
      if (!fits(next, reserved_)) break;
      batch_->tasks()[ticket.task = load_.tasks] = task;
      load_ = next;
      // What the device adds to the totals, or packs with other inputs' records, stays there.
      Unit& unit = *ticket.input->unit;
      const std::scoped_lock lock(unit.mutex);
      unit.contributed = true;
    }
    tickets_.push_back(std::move(ticket));
  }
  for_each_apart(tickets_.size(), [&](size_t i) {
    if (tickets_[i].kind != Ticket::Kind::task) return;
    Task& task = batch_->tasks()[tickets_[i].task];
    if (!tickets_[i].load(batch_->staging() + task.staging.offset)) task.count = 0;
  });
  if (load_.tasks > 0) batch_->launch(load_.tasks, load_.up);
}

void Convoy::wait() { batch_->wait(); }

void Convoy::launch_blocks(BlockPlanner& planner) {
  if (pieces_) return;
  wait();
  BlockPlanner::Room room{{batch_->tasks(), reserved_.tasks * (1 + kBlocksPerTask)},
                          load_.tasks,
                          reserved_.work_bytes,
                          load_.work};
  pieces_ = planner.plan(*job_, tickets_, room);
  if (room.tasks_used > load_.tasks)
    batch_->launch_blocks(load_.tasks, room.tasks_used - load_.tasks);
  load_.tasks = room.tasks_used;
}

Bytes Convoy::shipped(const Task& task) const {
  Bytes bytes;
  append_bytes(bytes, {batch_->staging() + task.staging.offset, task.staging.size});
  return bytes;
}

las::Recoded::Piece Convoy::collect(const BlockPlanner::Piece& piece) const {
  las::Recoded::Piece made{.is_the_chunk = piece.is_the_chunk};
  const Task* block = piece.block ? batch_->tasks() + *piece.block : nullptr;
  if (block != nullptr && block->status == Task::Status::done) {
    made.block.stored = shipped(*block);
    made.block.summary = {block->header_stats};
  } else {
    made.block.records.resize(piece.records.size);
    batch_->fetch(piece.records.offset, made.block.records);
  }
  return made;
}

size_t Convoy::land() {
  const std::span tasks(batch_->tasks(), load_.tasks);
  size_t end = 0;
  for (const Task& task : tasks) {
    if (task.status == Task::Status::done)
      end = std::max(end, task.staging.offset + task.staging.size);
  }
  batch_->unload(end);
  if (std::ranges::count(tasks, Task::Status::tables_full, &Task::status) > 0) codec_->drain();
  if (std::ranges::count(tasks, Task::Status::output_full, &Task::status) > 0)
    growth_ = std::min<size_t>(growth_ * 2, 8);

  const auto pieces = std::exchange(pieces_, {}).value_or(std::vector<BlockPlanner::Piece>());
  std::vector<std::unique_ptr<Digest>> digests(tickets_.size());
  for_each_apart(tickets_.size(), [&](size_t i) {
    if (tickets_[i].kind != Ticket::Kind::task) return;
    const Task& task = tasks[tickets_[i].task];
    if (task.status != Task::Status::done) return;
    digests[i] = std::make_unique<Digest>(task.counts, las::Recoded{task.first_id, shipped(task)});
    for (const auto& piece : std::ranges::equal_range(pieces, i, {}, &BlockPlanner::Piece::ticket))
      digests[i]->recoded.pieces.push_back(collect(piece));
  });
  for (size_t i = 0; i < tickets_.size(); ++i) {
    if (tickets_[i].input->source == nullptr) continue;
    Unit& unit = *tickets_[i].input->unit;
    unit.digests.push_back(std::move(digests[i]));
    --unit.digests_due;
  }
  return std::exchange(tickets_, {}).back().input->number;
}

}  // namespace pinpoly::offload
