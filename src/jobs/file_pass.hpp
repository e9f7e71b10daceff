#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "engine/pipeline.hpp"
#include "io/file/output_file.hpp"
#include "io/points/source.hpp"
#include "jobs/alignment.hpp"
#include "jobs/job.hpp"

namespace pinpoly {

/// What a pass saw.
struct Tally {
  uint64_t points = 0;
  uint64_t matched = 0;
  uint64_t chunks = 0;
  uint64_t chunks_skipped = 0;
  uint64_t unusable = 0;
  uint64_t first_unusable_line = 0;
  uint64_t untransformed = 0;
  Box extent;  ///< Of the points as the source gave them. Complete only if none matched.
};

/// The steps that take each chunk from a source, by way of the backend, to a sink and its file.
class FilePass final : public ChunkSteps {
 public:
  /// All of these must outlive the pass.
  FilePass(PointSource& source, const Alignment& alignment, PointSink& sink, OutputFile& out,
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
    size_t untransformed = 0;
    Box extent;
  };

  PointSource* source_;
  const Alignment* alignment_;
  PointSink* sink_;
  OutputFile* out_;
  const Host* host_;
  std::vector<InFlight> slots_;
  std::atomic<bool> any_matched_{false};
  Tally tally_;
};

}  // namespace pinpoly
