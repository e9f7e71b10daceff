#pragma once

#include <cstddef>

#include "backend/backend.hpp"

namespace pinpoly {

/// What a job does to each chunk, on either side of the backend. A chunk keeps one slot number
/// through all the steps, and no other chunk has that number meanwhile.
class ChunkSteps {
 public:
  ChunkSteps() = default;
  ChunkSteps(const ChunkSteps&) = delete;
  ChunkSteps& operator=(const ChunkSteps&) = delete;
  virtual ~ChunkSteps() = default;

  /// In order, one at a time: takes the next chunk of input. Returns false at the end.
  virtual bool claim(size_t slot) = 0;
  /// In parallel: fills the slot with the chunk's points, and sets the work's count and coding.
  virtual void decode(Work& work, Slot slot) = 0;
  /// In parallel: makes the chunk's output.
  virtual void encode(const Work& work, Slot slot) = 0;
  /// In order, one at a time: gives that output its place.
  virtual void place(size_t slot) = 0;
  /// In parallel: writes it there.
  virtual void write(size_t slot) = 0;
};

/// Passes every chunk through the steps and the backend, with at most `slots` in flight, on the
/// threads of the current TBB arena. Rethrows the first exception once all threads have stopped.
void run_pipeline(ChunkSteps& steps, Backend& backend, size_t slots, Timeline& timeline);

}  // namespace pinpoly
