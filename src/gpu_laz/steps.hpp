// The steps that take a task's chunk through a GPU, in their order: decode, match, and then encode,
// total or fold. Host and device. A team, which is a warp or one CPU thread, takes one task through
// each.
//
// A coding step is compiled once for layered formats and once for the others, so that neither
// kernel needs the other's registers. Each version skips the tasks of the other kind.
#pragma once

#include "gpu_laz/fold_cells.hpp"
#include "gpu_laz/record_point.hpp"
#include "gpu_laz/task.hpp"
#include "io/laz/coder/chunks.hpp"
#include "io/laz/coder/patch.hpp"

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

/// Ends an encoding step, whose size is zero if it has outgrown its buffer. The output is copied to
/// the staging buffer while that has room. The tasks' outputs lie there in any order.
template <class Team>
PINPOLY_INLINE void stage_output(const BatchMemory& memory, Task& task, uint32_t size) noexcept {
  task.output_bytes = size;
  if (size == 0) task.status = Task::Status::declined;
  const uint64_t offset = Team::fetch_add(*memory.staging_used, padded(size));
  if (offset + size > memory.staging_bytes) return;
  laz::copy_bytes<Team>(memory.staging + offset, memory.at<uint8_t>(task.work.coded.offset), size);
  task.staging = {offset, size};
}

PINPOLY_INLINE void shift_record(const Task& task, uint8_t* record, MatchCounts& counts) noexcept {
  for (size_t axis = 0; axis < 3; ++axis, record += sizeof(int32_t)) {
    if (task.shift[axis] == 0) continue;
    const int64_t moved = laz::read<int32_t>(record) + task.shift[axis];
    counts.failures += moved != static_cast<int32_t>(moved) ? 1 : 0;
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
    ids[i] = locate(job.index, task.readers[0], laz::read<IntPoint>(records.at(i)));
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
  task.output_bytes = static_cast<uint32_t>(task.packed_bytes());
}

/// For DeviceWork::total with pairs. A point's first pair takes its own row, and each further pair
/// one of the lane's spare rows, the next of which is `spare`.
template <class Team>
PINPOLY_INLINE void lay_out_pairs(const JobParams& job, const BatchMemory& memory, const Task& task,
                                  uint32_t i, uint32_t& spare, RecordPoint& own) noexcept {
  PolygonList list;
  own.polygon.shape == kSeveralPolygons ? own.list(list) : list.push_back(own.polygon.shape);
  for (size_t pair = 0; pair < list.size(); ++pair) {
    const uint32_t row = pair == 0 ? i : std::exchange(spare, spare + Team::kLanes);
    if (list.overflows || row >= job.rows(task.count)) return void(++own.counts.failures);
    memory.at<int32_t>(task.work.ids)[row] = own.polygon.shape = list[pair];
    own.row = memory.at<double>(task.work.columns) + row;
    own.run(job.for_pairs);
  }
}

/// For all other work. Runs the query on each point, which edits its record or lays out its
/// columns.
template <class Team>
PINPOLY_INLINE void match(const JobParams& job, const BatchMemory& memory, Task& task) noexcept {
  if (task.status != Task::Status::done || task.device_work == DeviceWork::columns) return;
  const laz::Strided records = records_of(memory, task);
  const bool totals = makes_rows(job.device_work);
  auto* ids = memory.at<int32_t>(task.work.ids);
  RecordPoint own(job, task);
  MatchCounts& counts = own.counts;
  uint32_t spare = task.count + Team::lane();
  for (uint32_t i = Team::lane(); i < task.count; i += Team::kLanes) {
    uint8_t* record = records.at(i);
    own.start(record);
    counts.least = {std::min(counts.least.x, own.point.x), std::min(counts.least.y, own.point.y)};
    counts.most = {std::max(counts.most.x, own.point.x), std::max(counts.most.y, own.point.y)};
    if (totals) own.row = memory.at<double>(task.work.columns) + i;
    if (job.for_points.first != job.for_points.end) own.run(job.for_points);
    const int32_t id = own.polygon.shape = own.chosen ? own.polygon.shape : kNoPolygon;
    counts.unchosen += own.chosen ? 0 : 1;
    counts.matched += id != kNoPolygon ? 1 : 0;
    if (totals) {
      ids[i] = id;
      memory.at<IntPoint>(task.work.points)[i] = own.point;
      if (job.by_pairs && id != kNoPolygon) lay_out_pairs<Team>(job, memory, task, i, spare, own);
    } else if (job.device_work == DeviceWork::edit) {
      ++counts.kept;
      for (uint32_t byte = 0; byte < task.attribute_bytes; ++byte)
        record[task.added_at + byte] =
            job.extra_bytes[static_cast<size_t>(id + 1L) * job.added + byte];
      if (!task.sets_heights) continue;
      const auto height = laz::read<int32_t>(record + sizeof(IntPoint));
      counts.lowest = std::min(counts.lowest, height);
      counts.highest = std::max(counts.highest, height);
    } else {
      counts.kept += ids[i] = (id == kNoPolygon) == job.invert ? 1 : 0;
      if (ids[i] != 0) shift_record(task, record, counts);
    }
  }
  for (; totals && spare < job.rows(task.count); spare += Team::kLanes) ids[spare] = kNoPolygon;
  const MatchCounts all = Team::total(counts);
  task.counts = all;
  if (all.failures > 0) task.status = Task::Status::declined;
  if (all.kept > 0 && all.kept < task.count) compact_records<Team>(records, ids, task.count);
}

/// For DeviceWork::total. Gives `totals` the lane's share of the rows.
template <class Team, class Totals>
PINPOLY_INLINE void reduce_share(const JobParams& job, const BatchMemory& memory, const Task& task,
                                 Totals& totals) noexcept {
  const stats::LocatedPoints in{job.aggregation,
                                memory.at<IntPoint>(task.work.points),
                                true,
                                task.readers[0].scaling,
                                memory.at<int32_t>(task.work.ids),
                                memory.at<double>(task.work.columns),
                                job.rows(task.count)};
  // The lanes take short runs of points side by side, and synchronise after each run.
  constexpr size_t kRun = Team::kLanes == 1 ? size_t{1} << 32 : 8;
  for (size_t start = 0; start < in.stride; start += kRun * Team::kLanes) {
    const size_t first = start + Team::lane() * kRun;
    stats::reduce(job.index, in, first, std::min(first + kRun, in.stride), totals);
    Team::sync();
  }
}

/// For DeviceWork::total, if the job `sends_rows`. Packs the matched rows as the output.
template <class Team>
PINPOLY_INLINE void pack_rows(const JobParams& job, const BatchMemory& memory,
                              Task& task) noexcept {
  if (!task.is_due(DeviceWork::total)) return;
  const uint32_t rows = job.rows(task.count);
  const auto* ids = memory.at<int32_t>(task.work.ids);
  uint32_t own = 0;
  for (uint32_t row = Team::lane(); row < rows; row += Team::kLanes)
    own += ids[row] != kNoPolygon ? 1 : 0;
  const size_t count = Team::sum(own);
  const size_t columns = job.aggregation.columns();
  auto* to_columns = memory.at<double>(task.work.coded.offset);
  auto* to_points = reinterpret_cast<IntPoint*>(to_columns + columns * count);
  auto* to_ids = reinterpret_cast<int32_t*>(to_points + count);
  // The rows keep their order, so that the host finds runs of points in one polygon.
  pack_matched<Team>(ids, rows, [&](uint32_t row, uint32_t to) {
    for (size_t i = 0; i < columns; ++i)
      to_columns[i * count + to] = memory.at<double>(task.work.columns)[i * rows + row];
    // Only a point with kSeveralPolygons needs its position, and a spare row has one polygon.
    if (row < task.count) to_points[to] = memory.at<IntPoint>(task.work.points)[row];
    to_ids[to] = ids[row];
  });
  task.output_bytes = static_cast<uint32_t>(count * job.aggregation.row_bytes());
}

/// The output is a patch, unless nothing has changed.
template <class Team>
PINPOLY_INLINE void encode_edited_layers(const JobParams& job, const BatchMemory& memory,
                                         Task& task) noexcept {
  if (task.counts.edited == 0 && job.added == 0) return;
  const laz::RecordLayout layout = task.layout;
  laz::LayerSet changed;
  for (uint32_t i = 0; i < task.first_new_field; ++i) {
    if (((task.counts.edited >> i) & 1) != 0)
      changed.put(layout, task.targets[i].offset, size_of(task.targets[i].stored));
  }
  const laz::Strided records = records_of(memory, task);
  auto* patch = memory.at<uint8_t>(task.work.coded.offset);
  laz::copy_bytes<Team>(patch, records.first, task.stride);
  stage_output<Team>(memory, task,
                     laz::write_patch<Team>(
                         layout, task.version, changed, job.added,
                         [&](uint32_t offset) { return records + offset; }, task.count,
                         scratch_of(memory, task), patch, task.work.coded.size));
}

template <class Team, bool Layered>
PINPOLY_INLINE void encode_records(const BatchMemory& memory, Task& task,
                                   laz::RecordLayout layout) noexcept {
  stage_output<Team>(memory, task,
                     laz::write_chunk<Team, Layered>(
                         layout, records_of(memory, task), task.count, scratch_of(memory, task),
                         memory.at<uint8_t>(task.work.coded.offset), task.work.coded.size,
                         task.share.value_or(laz::LayerSet::all())));
}

/// For DeviceWork::edit. A chunk that has not changed has no output.
template <class Team, bool Layered>
PINPOLY_INLINE void encode_edits(const JobParams& job, const BatchMemory& memory,
                                 Task& task) noexcept {
  if (!task.is_due(DeviceWork::edit) || task.layout.format.extended() != Layered) return;
  if constexpr (Layered) {
    encode_edited_layers<Team>(job, memory, task);
  } else if (!task.may_copy || task.counts.edited != 0) {
    encode_records<Team, false>(memory, task, {task.layout.format, task.added_at + job.added});
  }
}

/// Copies a block's records together, and counts them.
template <class Team>
PINPOLY_INLINE void gather_block(const BatchMemory& memory, Task& block,
                                 laz::RecordLayout layout) noexcept {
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
}

/// For DeviceWork::keep. A block that may be copied is not encoded.
template <class Team, bool Layered>
PINPOLY_INLINE void encode_block(const BatchMemory& memory, Task& block) noexcept {
  const laz::RecordLayout layout = block.layout;
  if (layout.format.extended() != Layered) return;
  if (!block.share) gather_block<Team>(memory, block, layout);
  block.status = Task::Status::done;
  if (!block.may_copy) encode_records<Team, Layered>(memory, block, layout);
}

}  // namespace pinpoly::gpu_laz
