// The steps that take a task's chunk through a GPU, in their order: decode, match, and encode or
// total. Host and device. A team, which is a warp or one CPU thread, takes one task through each.
//
// A coding step is compiled once for layered formats and once for the others, so that neither
// kernel needs the other's registers. Each version skips the tasks of the other kind.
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

/// Gives the record its polygon's class, flags and extra bytes.
PINPOLY_INLINE void edit_record(const JobParams& job, const Task& task, int32_t id, uint8_t* record,
                                MatchCounts& counts) noexcept {
  las::edit_labels(job.editor, id, task.layout.format.extended(), record + laz::Labels::kOffset,
                   counts.changed);
  for (uint32_t i = 0; i < job.added; ++i)
    record[task.added_at + i] = job.extra_bytes[static_cast<size_t>(id + 1L) * job.added + i];
}

/// Lays out what `stats::reduce` needs of point `i`.
PINPOLY_INLINE void note_values(const JobParams& job, const BatchMemory& memory, const Task& task,
                                uint32_t i, const uint8_t* record, double height,
                                MatchCounts& counts) noexcept {
  const stats::Aggregation aggregation = job.aggregation;
  double* columns = memory.at<double>(task.work.columns) + i;
  if (aggregation.heights) columns[0] = height;
  if (aggregation.categories) {
    const double category = task.category.in(record);
    counts.categories.put(static_cast<uint32_t>(category));
    columns[aggregation.category_column() * task.count] = category + 1;
  }
  for (uint32_t value = 0; value < aggregation.values; ++value)
    columns[aggregation.value_column(value) * task.count] = task.values[value].in(record);
}

PINPOLY_INLINE void shift_record(const Task& task, uint8_t* record, MatchCounts& counts) noexcept {
  for (size_t axis = 0; axis < 3; ++axis, record += sizeof(int32_t)) {
    if (task.shift[axis] == 0) continue;
    const int64_t moved = laz::read<int32_t>(record) + task.shift[axis];
    counts.overflows += moved != static_cast<int32_t>(moved) ? 1 : 0;
    laz::write(record, static_cast<int32_t>(moved));
  }
}

/// Moves the kept records to the front. A lane takes the same bytes of every record, so no lane
/// waits for another.
template <class Team>
PINPOLY_INLINE void compact_records(laz::Strided records, const int32_t* kept,
                                    uint32_t count) noexcept {
  for (uint32_t byte = Team::lane(); byte < records.stride; byte += Team::kLanes) {
    for (uint32_t from = 0, to = 0; from < count; ++from) {
      if (kept[from] != 0) records.at(to++)[byte] = records.at(from)[byte];
    }
  }
}

/// For DeviceWork::columns. Locates all points, and packs their ids and columns as the output.
template <class Team>
PINPOLY_INLINE void pack_columns(const JobParams& job, const BatchMemory& memory,
                                 Task& task) noexcept {
  if (!task.is_due(DeviceWork::columns)) return;
  const laz::Strided records = records_of(memory, task);
  const uint32_t count = task.count;
  auto* ids = memory.at<int32_t>(task.work.coded.offset);
  for (uint32_t i = Team::lane(); task.locates && i < count; i += Team::kLanes)
    ids[i] = locate(job.index, task.reader, laz::read<IntPoint>(records.at(i)));
  uint8_t* out = memory.at<uint8_t>(task.work.coded.offset) + task.id_bytes();
  for (uint32_t column = 0; column < task.columns.count; ++column) {
    const las::Columns::Range range = task.columns.ranges[column];
    const bool whole = range.size == records.stride;
    if (whole) laz::copy_bytes<Team>(out, records.at(0), size_t{count} * range.size);
    for (uint32_t i = Team::lane(); !whole && i < count; i += Team::kLanes) {
      for (uint32_t byte = 0; byte < range.size; ++byte)
        out[size_t{i} * range.size + byte] = records.at(i)[range.offset + byte];
    }
    out += size_t{count} * range.size;
  }
  Team::sync();
  stage_output<Team>(memory, task, static_cast<uint32_t>(task.packed_bytes()));
}

/// For all other work. Filters and locates the points, and then edits, keeps or lays out each.
template <class Team>
PINPOLY_INLINE void match(const JobParams& job, const BatchMemory& memory, Task& task) noexcept {
  if (task.status != Task::Status::done || task.device_work == DeviceWork::columns) return;
  const laz::Strided records = records_of(memory, task);
  auto* ids = memory.at<int32_t>(task.work.ids);
  MatchCounts own;
  for (uint32_t i = Team::lane(); i < task.count; i += Team::kLanes) {
    uint8_t* record = records.at(i);
    const auto point = laz::read<IntPoint>(record);
    own.least = {std::min(own.least.x, point.x), std::min(own.least.y, point.y)};
    own.most = {std::max(own.most.x, point.x), std::max(own.most.y, point.y)};
    double height = 0;
    const bool chosen = task.filter.admits([&](expr::Filter::Operand operand) {
      const double value = task.operands[operand].in(record);
      if (operand == expr::Filter::kHeight) height = value;
      return value;
    });
    own.heightless += height >= -Box::kFar ? 0 : 1;
    own.unchosen += chosen ? 0 : 1;
    int32_t id = chosen ? locate(job.index, task.reader, point) : kNoPolygon;
    if (job.device_work == DeviceWork::total) {
      ids[i] = id;
      memory.at<IntPoint>(task.work.points)[i] = point;
      note_values(job, memory, task, i, record, height, own);
      continue;
    }
    if (job.rules.ranges != nullptr)
      id = admitted(job.index, job.rules, id, task.reader.exact(point), height);
    own.matched += id != kNoPolygon ? 1 : 0;
    if (i == 0) task.first_id = id;
    if (job.device_work == DeviceWork::edit) {
      ++own.kept;
      edit_record(job, task, id, record, own);
      continue;
    }
    own.kept += ids[i] = (id == kNoPolygon) == job.invert ? 1 : 0;
    if (ids[i] != 0) shift_record(task, record, own);
  }
  const MatchCounts all = Team::total(own);
  task.counts = all;
  if (all.overflows > 0) task.status = Task::Status::declined;
  if (all.kept > 0 && all.kept < task.count) compact_records<Team>(records, ids, task.count);
}

/// For DeviceWork::total. Gives `totals` the lane's share of the points, and returns how many
/// matched.
template <class Team, class Totals>
PINPOLY_INLINE uint32_t reduce_share(const JobParams& job, const BatchMemory& memory,
                                     const Task& task, Totals& totals) noexcept {
  const stats::LocatedPoints in{job.aggregation,
                                job.rules,
                                memory.at<IntPoint>(task.work.points),
                                true,
                                task.reader.scaling,
                                memory.at<int32_t>(task.work.ids),
                                memory.at<double>(task.work.columns),
                                task.count};
  // The lanes take short runs of points side by side, and synchronise after each run.
  constexpr size_t kRun = Team::kLanes == 1 ? size_t{1} << 32 : 8;
  uint32_t matched = 0;
  for (size_t start = 0; start < in.stride; start += kRun * Team::kLanes) {
    const size_t first = start + Team::lane() * kRun;
    matched += stats::reduce(job.index, in, first, std::min(first + kRun, in.stride), totals);
    Team::sync();
  }
  return matched;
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
