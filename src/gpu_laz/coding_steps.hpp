// The steps that decode and encode a task's chunk. Host and device. A team, which is a warp or one
// CPU thread, takes one task through each step.
//
// A step is compiled once for layered formats and once for the others, so that neither kernel needs
// the other's registers. Each version skips the tasks of the other kind.
#pragma once

#include "gpu_laz/task.hpp"
#include "io/laz/coder/chunks.hpp"

namespace pinpoly::gpu_laz {

PINPOLY_INLINE laz::Scratch scratch_of(const BatchMemory& memory, const Task& task) noexcept {
  return {{memory.at<uint8_t>(task.work.slots)}, memory.at<laz::PointInfo>(task.work.infos)};
}

PINPOLY_INLINE laz::Strided records_of(const BatchMemory& memory, const Task& task) noexcept {
  return {memory.at<uint8_t>(task.work.records), task.stride};
}

template <class Team, bool Layered>
PINPOLY_INLINE void decode(const BatchMemory& memory, Task& task) noexcept {
  const laz::RecordLayout layout = task.layout;
  if (task.count == 0 || layout.format.extended() != Layered) return;
  // The staging buffer may be host memory, and the decoder waits for each byte that it reads.
  auto* chunk = memory.at<uint8_t>(task.work.coded.offset);
  laz::copy_bytes<Team>(chunk, memory.staging + task.staging.offset, task.staging.size);
  const laz::DecodeStatus status = laz::read_chunk<Team, Layered>(
      chunk, task.staging.size, layout, task.version, records_of(memory, task), task.count,
      scratch_of(memory, task));
  Team::sync();
  task.staging = {};
  if (status == laz::DecodeStatus::ok) task.status = Task::Status::done;
}

/// Copies a task's output to the staging buffer. The tasks' outputs lie there in any order.
template <class Team>
PINPOLY_INLINE void stage_output(const BatchMemory& memory, Task& task, uint32_t size) noexcept {
  const uint64_t offset = Team::fetch_add(*memory.staging_used, padded(size));
  if (size == 0 || offset + size > memory.staging_bytes) {
    task.status = Task::Status::output_full;
    return;
  }
  laz::copy_bytes<Team>(memory.staging + offset, memory.at<uint8_t>(task.work.coded.offset), size);
  task.staging = {offset, size};
}

/// The output is the sizes of the class layer, the flag layer and each added layer, and then those
/// layers. A layer that has not changed is left out.
template <class Team>
PINPOLY_INLINE void encode_edited_layers(const JobParams& job, const BatchMemory& memory,
                                         Task& task) noexcept {
  using Out = laz::Writer<Team>;
  const bool classes = task.counts.changed.classes > 0;
  const bool flags = task.counts.changed.flags > 0;
  if (!classes && !flags && job.added == 0) return;
  const laz::Scratch scratch = scratch_of(memory, task);
  const laz::Strided records = records_of(memory, task);
  const uint32_t count = task.count;
  auto* sizes = memory.at<uint32_t>(task.work.coded.offset);
  laz::StreamPacker<Team> streams(memory.at<uint8_t>(task.work.coded.offset),
                                  (2 + job.added) * sizeof(uint32_t), task.work.coded.size);
  const auto encode_field = [&](auto field, uint32_t offset) {
    return streams.add([&](Out& out) {
      return laz::code_layer<decltype(field)>(out, scratch.slots, records + offset, scratch.infos,
                                              count);
    });
  };
  sizes[0] = classes ? encode_field(laz::ClassField{}, laz::Labels::kOffset + 2) : laz::kLeftOut;
  sizes[1] = flags ? encode_field(laz::FlagField{}, laz::Labels::kOffset + 1) : laz::kLeftOut;
  for (uint32_t byte = 0; byte < job.added; ++byte) {
    const laz::Strided values = records + (task.added_at + byte);
    uint32_t changes = 0;
    for (uint32_t i = Team::lane(); i < count; i += Team::kLanes)
      changes += values.get<1>(i) != values.get<1>(0) ? 1 : 0;
    sizes[2 + byte] = Team::sum(changes) == 0 ? 0 : streams.add([&](Out& out) {
      return laz::code_item_layer<laz::ExtraByte>(out, scratch.slots, values, scratch.infos, count,
                                                  task.version);
    });
  }
  Team::sync();
  stage_output<Team>(memory, task, streams.size());
}

template <class Team, bool Layered>
PINPOLY_INLINE void encode_records(const BatchMemory& memory, Task& task,
                                   laz::RecordLayout layout) noexcept {
  stage_output<Team>(memory, task,
                     laz::write_chunk<Team, Layered>(
                         layout, records_of(memory, task), task.count, scratch_of(memory, task),
                         memory.at<uint8_t>(task.work.coded.offset), task.work.coded.size));
}

/// For DeviceWork::edit. A chunk that has not changed has no output.
template <class Team, bool Layered>
PINPOLY_INLINE void encode_edits(const JobParams& job, const BatchMemory& memory,
                                 Task& task) noexcept {
  if (!task.is_due(DeviceWork::edit) || task.layout.format.extended() != Layered) return;
  if constexpr (Layered) {
    encode_edited_layers<Team>(job, memory, task);
  } else if (!task.may_copy || task.counts.changed.classes + task.counts.changed.flags > 0) {
    encode_records<Team, false>(memory, task, {task.layout.format, task.added_at + job.added});
  }
}

/// For DeviceWork::keep. Gathers a block's records, counts them, and encodes them unless it may be
/// copied.
template <class Team, bool Layered>
PINPOLY_INLINE void encode_block(const BatchMemory& memory, Task& block) noexcept {
  const laz::RecordLayout layout = block.layout;
  if (layout.format.extended() != Layered) return;
  const laz::Strided records = records_of(memory, block);
  const Task* from = memory.tasks + block.from_task;
  for (uint32_t done = 0, first = block.from_record; done < block.count; ++from, first = 0) {
    const uint32_t count = std::min(from->counts.kept - first, block.count - done);
    laz::copy_bytes<Team>(records.at(done), records_of(memory, *from).at(first),
                          count * layout.size);
    done += count;
  }
  laz::HeaderStats header_stats;
  for (uint32_t i = Team::lane(); i < block.count; i += Team::kLanes)
    header_stats.count(records.at(i), layout.format);
  block.header_stats = Team::total(header_stats);
  block.status = Task::Status::done;
  if (!block.may_copy) encode_records<Team, Layered>(memory, block, layout);
}

}  // namespace pinpoly::gpu_laz
