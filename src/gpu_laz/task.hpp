// What a device is told of each LAZ chunk that it is to decode, match and encode, and what it
// answers. docs/cuda.md explains the design.
#pragma once

#include <array>

#include "io/laz/header_stats.hpp"
#include "stats/reduce.hpp"

namespace pinpoly::gpu_laz {

enum class DeviceWork : uint8_t {
  edit,   ///< Set classes and flags, and add extra bytes.
  total,  ///< Add the points to the statistics.
  keep,   ///< Pack some of the records into new chunks.
};

/// What all chunks of a job share. Its addresses are those of whoever runs the steps.
struct JobParams {
  DeviceWork device_work = DeviceWork::edit;
  IndexView index{};
  MatchRules rules;
  stats::Recipe recipe;
  bool invert = false;

  // Each table has a row for no polygon, and then one for each.
  const int16_t* classes = nullptr;  ///< Negative to keep the class. Null to keep all.
  const uint8_t* extra_bytes = nullptr;
  uint32_t added = 0;  ///< The extra bytes in a row.
  uint8_t flags = 0;
};

/// A number in each record.
struct Number {
  enum class Kind : uint8_t { absent, natural, whole, real };

  Kind kind = Kind::absent;
  uint8_t bits = 0;
  uint8_t shift = 0;
  bool scaled = false;
  uint32_t offset = 0;
  AxisScale scaling;
  double no_data = 0;  ///< NaN if there is no such value.

  PINPOLY_INLINE bool present() const noexcept { return kind != Kind::absent; }

  /// No data gives NaN.
  PINPOLY_INLINE double in(const uint8_t* record) const noexcept {
    uint64_t word = 0;
    for (uint32_t i = 0; 8 * i < bits; ++i) word |= uint64_t{record[offset + i]} << (8 * i);
    const uint32_t spare = 64 - bits;
    word = word >> shift << spare;
    double value = kind == Kind::whole ? static_cast<double>(static_cast<int64_t>(word) >> spare)
                                       : static_cast<double>(word >> spare);
    if (kind == Kind::real)
      value = bits == 32 ? laz::read<float>(record + offset) : laz::read<double>(record + offset);
    if (value == no_data) return std::numeric_limits<double>::quiet_NaN();
    return scaled ? value * scaling.scale + scaling.offset : value;
  }
};

/// A set of bytes.
struct ByteSet {
  std::array<uint32_t, 8> words{};

  PINPOLY_INLINE bool has(uint32_t byte) const noexcept {
    return ((words[byte / 32] >> (byte % 32)) & 1) != 0;
  }
  PINPOLY_INLINE void put(uint32_t byte) noexcept { words[byte / 32] |= 1U << (byte % 32); }
  PINPOLY_INLINE void add(const ByteSet& other) noexcept {
    for (size_t i = 0; i < words.size(); ++i) words[i] |= other.words[i];
  }
};

/// Which points count. A number that is absent leaves none out.
struct Choice {
  enum class Returns : uint8_t { first, last, single };

  Number withheld;
  Number classification;
  ByteSet classes;
  Number return_number;
  Number returns;
  Returns wanted = Returns::first;
  Number height;
  HeightRange heights{};

  /// All but the height.
  PINPOLY_INLINE bool admits(const uint8_t* record) const noexcept {
    if (withheld.present() && withheld.in(record) > 0) return false;
    if (classification.present() && !classes.has(static_cast<uint32_t>(classification.in(record))))
      return false;
    if (!returns.present()) return true;
    if (wanted == Returns::single) return returns.in(record) == 1;
    return return_number.in(record) == (wanted == Returns::first ? 1 : returns.in(record));
  }
};

/// What matching saw of a chunk.
struct MatchCounts {
  uint32_t matched = 0;
  uint32_t kept = 0;
  uint32_t unchosen = 0;
  uint32_t heightless = 0;
  uint32_t overflows = 0;  ///< Coordinates that the shift takes out of 32 bits.
  uint32_t new_classes = 0;
  uint32_t new_flags = 0;
  IntPoint least{INT32_MAX, INT32_MAX};
  IntPoint most{INT32_MIN, INT32_MIN};
  ByteSet categories;

  PINPOLY_INLINE void add(const MatchCounts& other) noexcept {
    matched += other.matched;
    kept += other.kept;
    unchosen += other.unchosen;
    heightless += other.heightless;
    overflows += other.overflows;
    new_classes += other.new_classes;
    new_flags += other.new_flags;
    least = {std::min(least.x, other.least.x), std::min(least.y, other.least.y)};
    most = {std::max(most.x, other.most.x), std::max(most.y, other.most.y)};
    categories.add(other.categories);
  }
};

/// A run of bytes within a larger buffer.
struct Place {
  uint64_t offset = 0;
  uint32_t size = 0;
};

/// Where a task's arrays lie in the work memory. Each starts on a multiple of 16.
struct WorkLayout {
  uint64_t slots = 0;
  uint64_t hints = 0;
  uint64_t records = 0;
  uint64_t ids = 0;
  uint64_t points = 0;
  uint64_t columns = 0;
  Place coded;  ///< The chunk as it came, and later as it leaves.
};

constexpr size_t kMostValues = 8;

/// One chunk: of the input, or for DeviceWork::keep also a block, which is one of the output.
struct Task {
  /// Whatever is not `done` the host does again, and so it raises any error itself.
  enum class Status : uint8_t { declined, done, output_full, tables_full };

  laz::RecordLayout layout;
  uint32_t version = 0;  ///< Of the layers.
  uint32_t count = 0;    ///< Zero makes every step pass over it.
  uint32_t stride = 0;   ///< From one decoded record to the next.
  WorkLayout work;
  /// In the staging: the chunk's needed layers, and afterwards any bytes for the output.
  Place staging;

  IntegerReader reader;
  Choice choice;
  std::array<Number, kMostValues> values;
  Number category;        ///< Of a byte at most. Its number in the totals is one more.
  uint32_t added_at = 0;  ///< Where a record takes the job's extra bytes.
  /// If its records do not change, the host will copy the stored chunk.
  bool may_copy = false;
  std::array<int64_t, 3> shift{};
  // A block's records start at this kept one of this task, and run on through the next tasks'.
  uint32_t from_task = 0;
  uint32_t from_record = 0;

  Status status = Status::declined;
  int32_t first_id = 0;
  MatchCounts counts;
  laz::HeaderStats header_stats;  ///< Of a block.
};

/// The memory of the chunks that are on a device together.
struct BatchMemory {
  Task* tasks;
  uint8_t* staging;
  uint64_t staging_bytes;
  uint64_t* staging_used;  ///< By the output. It starts as zero.
  uint8_t* work;

  template <class T>
  PINPOLY_INLINE T* at(uint64_t offset) const noexcept {
    return reinterpret_cast<T*>(work + offset);
  }
};

}  // namespace pinpoly::gpu_laz
