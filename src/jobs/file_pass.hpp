#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "engine/pair_list.hpp"
#include "engine/pipeline.hpp"
#include "io/points/sink.hpp"
#include "jobs/alignment.hpp"
#include "jobs/job.hpp"

namespace pinpoly {

/// What a pass saw.
struct Tally {
  uint64_t points = 0;
  uint64_t matched = 0;
  uint64_t rows = 0;
  uint64_t chunks = 0;
  uint64_t chunks_skipped = 0;
  uint64_t unusable = 0;
  uint64_t first_unusable_line = 0;
  Doubts doubts;
  // Of the points as the source gave them. Complete only if none matched.
  Box extent;
  std::vector<Point> sample;
};

/// The steps that take each chunk from a source, by way of the backend, to a sink .
class FilePass final : public ChunkSteps {
 public:
  /// All of these must outlive the pass.
  FilePass(PointSource& source, const Alignment& alignment, const IndexView& index, PointSink& sink,
           size_t slots, const Host& host);

  const Tally& tally() const noexcept { return tally_; }

  bool claim(size_t slot) override;
  size_t decode(size_t slot, void* points) override;
  void encode(size_t slot, std::span<const int32_t> ids) override;
  void place(size_t slot) override;
  void write(size_t slot) override;

 private:
  struct InFlight {
    std::unique_ptr<Chunk> chunk;
    size_t matched = 0;
    Doubts doubts;
    Box extent;
    std::vector<Point> sample;
    const void* points = nullptr;
    PairList pairs;
    size_t most_pairs = 0;
  };

  void encode_pairs(InFlight& own) const;

  PointSource* source_;
  const Alignment* alignment_;
  PointSink* sink_;
  const IndexView* index_;
  const Host* host_;
  std::vector<InFlight> slots_;
  std::atomic<bool> any_matched_{false};
  Tally tally_;
};

}  // namespace pinpoly
