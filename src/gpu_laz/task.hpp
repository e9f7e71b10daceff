// What a GPU is told about each LAZ chunk, and what it answers. docs/cuda.md explains the design.
#pragma once

#include "backend/backend.hpp"
#include "expr/program.hpp"
#include "index/shapes.hpp"
#include "io/las/columns.hpp"
#include "io/laz/header_stats.hpp"
#include "io/points/stored_number.hpp"
#include "stats/reduce.hpp"
#include "terrain/folds.hpp"
#include "terrain/height_tiles.hpp"

namespace pinpoly::gpu_laz {

// The most that a query may have for a GPU to run it. With more, the GPU only decodes and locates.
constexpr size_t kMostLayers = 8;
constexpr size_t kMostLoads = 12;
constexpr size_t kMostTargets = 12;  ///< With the new fields.
constexpr size_t kMostTallies = 32;
constexpr size_t kMostRegisters = 40;
constexpr size_t kMostPairs = 16;  ///< For one point. The CPU redoes a chunk with more.

/// DeviceWork::fold has a link to the next point of the same cell, and two places in a hash table.
constexpr uint32_t kLinksPerPoint = 3;

/// What all chunks of a scan share. Its pointers are valid where the steps run.
struct JobParams {
  DeviceWork device_work = DeviceWork::columns;  ///< A task has this or DeviceWork::columns.
  stats::Aggregation aggregation;                ///< For DeviceWork::total.
  terrain::Folding folding;                      ///< For DeviceWork::fold.
  bool invert = false;                           ///< DeviceWork::keep keeps the unmatched points.
  IndexView index{};                             ///< Of the layer of `-p`.

  // As in the Query.
  expr::ProgramView program{};
  expr::Routine for_points;
  expr::Routine for_pairs;
  expr::Routine for_matches;
  bool plane = false;
  bool by_pairs = false;
  const ShapesView* layers = nullptr;
  terrain::HeightTilesView terrain;

  /// The bytes to add to an unmatched record, and then those for each polygon.
  const uint8_t* extra_bytes = nullptr;
  uint32_t added = 0;  ///< How many bytes each record gains.

  /// The rows for DeviceWork::total. With pairs, each point brings one spare row.
  constexpr uint32_t rows(uint32_t points) const noexcept { return by_pairs ? 2 * points : points; }
  /// Percentiles need every value, and a table on the device would have to hold them all. So there
  /// the output is the matched rows: their columns, then their positions, and then their polygons.
  constexpr bool sends_rows() const noexcept {
    return device_work == DeviceWork::total && aggregation.binned.any();
  }
};

/// What matching counted in a chunk.
struct MatchCounts {
  uint32_t matched = 0;
  uint32_t kept = 0;
  uint32_t unchosen = 0;
  uint32_t failures = 0;  ///< Points that only the CPU can finish, or can name in an error.
  uint32_t edited = 0;    ///< A bit for each target that has changed.
  IntPoint least{INT32_MAX, INT32_MAX};
  IntPoint most{INT32_MIN, INT32_MIN};
  int32_t lowest = INT32_MAX;  ///< The heights after any edit.
  int32_t highest = INT32_MIN;
  std::array<uint32_t, kMostTallies> tallies{};

  PINPOLY_INLINE void add(const MatchCounts& other) noexcept {
    matched += other.matched;
    kept += other.kept;
    unchosen += other.unchosen;
    failures += other.failures;
    edited |= other.edited;
    least = {std::min(least.x, other.least.x), std::min(least.y, other.least.y)};
    most = {std::max(most.x, other.most.x), std::max(most.y, other.most.y)};
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
    for (size_t i = 0; i < kMostTallies; ++i) tallies[i] += other.tallies[i];
  }
};

/// A range of bytes within a larger buffer.
struct ByteRange {
  uint64_t offset = 0;
  uint32_t size = 0;
};

/// The offsets of a task's arrays in the work memory. Each that `lay_out` sets is a multiple of 16.
struct WorkLayout {
  uint64_t slots = 0;
  uint64_t infos = 0;
  uint64_t records = 0;
  uint64_t ids = 0;
  uint64_t points = 0;
  uint64_t columns = 0;
  uint64_t links = 0;
  ByteRange coded;  ///< First the compressed chunk, and later the task's output.
};

/// Rounds a size up to a whole number of 16-byte accesses.
constexpr size_t padded(size_t bytes) noexcept { return (bytes + 15) / 16 * 16; }

/// One chunk of the input. DeviceWork::keep also has a task for each block, which is a chunk of the
/// output.
struct Task {
  /// The CPU redoes any chunk that is not `done`, so only the CPU ever raises an error.
  enum class Status : uint8_t { declined, done, tables_full };

  DeviceWork device_work = DeviceWork::columns;
  laz::RecordLayout layout;
  uint32_t version = 0;  ///< Of the layers' coding.
  uint32_t count = 0;    ///< Points. Every step skips a task that has none.
  uint32_t stride = 0;   ///< From one decoded record to the next.
  WorkLayout work;
  /// In the staging buffer: first the chunk's needed layers, and later any copy of the output.
  ByteRange staging;
  uint32_t output_bytes = 0;  ///< At `work.coded`.
  std::array<IntegerReader, kMostLayers> readers;

  // For DeviceWork::columns.
  las::Columns columns;
  bool locates = false;

  // For all other work.
  std::array<std::optional<StoredNumber>, kMostLoads> loads;
  double height_scale = 1;  ///< From the terrain's unit to the file's.

  // For DeviceWork::edit.
  std::array<StoredNumber, kMostTargets> targets;  ///< Those of the rules, and then the new fields.
  uint32_t first_new_field = 0;
  uint32_t edited_bytes = 0;     ///< In each record, by the rules.
  uint32_t attribute_bytes = 0;  ///< The first of the added bytes, which come from the polygon.
  bool sets_heights = false;
  // For DeviceWork::edit and DeviceWork::keep.
  uint32_t added_at = 0;  ///< Where a record takes the job's extra bytes.
  bool may_copy = false;  ///< If no record changes, the host copies the stored chunk.
  std::array<int64_t, 3> shift{};
  // A block starts at this kept record of this task, and continues through the following tasks.
  uint32_t from_task = 0;
  uint32_t from_record = 0;
  /// Set for a block whose records are at `work.records` already. Only these layers are encoded, so
  /// that several teams can share the block.
  std::optional<laz::LayerSet> share;

  Status status = Status::declined;

  MatchCounts counts;
  laz::HeaderStats header_stats;  ///< Of a block.

  /// The output of DeviceWork::columns is any ids, and then the packed columns.
  constexpr size_t id_bytes() const noexcept {
    return locates ? padded(count * sizeof(int32_t)) : 0;
  }
  constexpr size_t packed_bytes() const noexcept {
    return id_bytes() + size_t{count} * columns.bytes;
  }
  /// Whether there is an output that is only in the work memory.
  constexpr bool must_be_fetched() const noexcept { return staging.size < output_bytes; }
  /// Whether a step for that work is to take this task.
  constexpr bool is_due(DeviceWork step) const noexcept {
    return status == Status::done && device_work == step;
  }
};

/// Lays out a task's arrays side by side from `start`, and returns where they end. A team then
/// works within one or two pages. `task.staging.size` is the chunk's size, or zero for a block.
uint64_t lay_out(const JobParams& job, Task& task, uint64_t start) noexcept;

/// The memory of the chunks that are on a device together.
struct BatchMemory {
  Task* tasks;
  uint8_t* staging;  ///< What crosses the bus: the input chunks go up, the new ones come down.
  uint64_t staging_bytes;
  uint64_t* staging_used;  ///< By the outputs. It starts as zero.
  uint8_t* work;

  template <class T>
  PINPOLY_INLINE T* at(uint64_t offset) const noexcept {
    return reinterpret_cast<T*>(work + offset);
  }
};

}  // namespace pinpoly::gpu_laz
