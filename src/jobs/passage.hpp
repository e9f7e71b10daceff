// An input while it is being read, and one of its chunks on the way through.
#pragma once

#include <atomic>
#include <deque>
#include <mutex>

#include "backend/backend.hpp"
#include "jobs/alignment.hpp"
#include "jobs/conversion.hpp"
#include "jobs/grids/height_model.hpp"
#include "jobs/offload/digest.hpp"
#include "jobs/pair_list.hpp"
#include "jobs/point_filter.hpp"

namespace pinpoly {

/// What a pass saw of a chunk, an input or all inputs.
struct Tally {
  Counts counts;
  uint64_t chunks = 0;
  uint64_t chunks_skipped = 0;
  uint64_t chunks_digested = 0;
  uint64_t unusable = 0;
  uint64_t first_unusable_line = 0;
  uint64_t unchosen = 0;
  CrsWarnings doubts;
  FieldFaults faults;
  // Of the points as the source gave them. Complete only if none matched.
  Box extent;
  std::vector<Point> sample;

  void add(const Tally& other);
};

struct Unit {
  FileResult* result = nullptr;
  /// Declared first, as the sink and the source's chunks may refer to it.
  std::unique_ptr<Target> target;
  std::shared_ptr<Conversion> conversion;
  std::unique_ptr<PointFilter> filter;
  std::vector<size_t> fields;  ///< Those that the command reads.
  const CrsMapping* alignment = nullptr;
  const grids::HeightModel::Approach* to_terrain = nullptr;
  std::unique_ptr<PointSink> own_sink;
  PointSink* sink = nullptr;
  /// If set, only the polygons near this box were loaded.
  std::optional<Box> promised;
  std::string origin;  ///< For the ResumeLog.
  double started = 0;
  Tally tally;

  bool suits_device = false;
  /// For its next chunks. A device had no luck with any that has none.
  std::deque<std::unique_ptr<Digest>> digests;
  size_t digests_due = 0;  ///< Those that are still to come.

  /// Its chunks in flight, and one more until its last is claimed.
  std::atomic<size_t> holds{1};
  std::mutex mutex;  ///< Guards changes to the next two.
  std::atomic<bool> abandoned{false};
  bool contributed = false;

  PointSource& source() const noexcept { return conversion->source(); }
};

struct Passage {
  std::shared_ptr<Unit> unit;
  std::unique_ptr<Chunk> chunk;
  /// If set, the chunk is neither decoded nor located here.
  std::unique_ptr<Digest> digest;
  /// Its input has failed, and no step does anything with it.
  bool dropped = false;
  Tally tally;

  Slot slot{};
  size_t column_stride = 0;
  PointCoding coding;
  size_t count = 0;  ///< Points in the slot.
  Chosen chosen;
  /// For each point in the slot, if the polygons have ranges.
  const double* heights = nullptr;
  Buffer<double> distances;

  // Room for a command's own use.
  Buffer<double> measures;
  PairList pairs;
  size_t most_pairs = 0;
  std::vector<uint32_t> kept;
  Categories categories;
  std::any state;

  std::span<int32_t> ids() const noexcept { return {slot.ids, count}; }
};

}  // namespace pinpoly
