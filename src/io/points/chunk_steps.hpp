#pragma once

#include "io/points/source.hpp"

namespace pinpoly {

struct ChunkStep {
  bool in_order;  ///< It takes one chunk at a time. Otherwise it must be thread-safe.
  std::function<void(Chunk&)> run;
};

/// Takes each chunk of a source through the steps, on all threads. It is for a format's own work,
/// such as writing a finished table. A job's points go through `scan`. The caller may hold a lock.
void for_each_chunk(PointSource& source, const std::vector<ChunkStep>& steps);

}  // namespace pinpoly
