// Helpers that pinpoly's encoder and decoder share on the CPU.
#pragma once

#include "io/laz/coder/chunks.hpp"
#include "support/bytes.hpp"

namespace pinpoly::laz {

/// Returns the calling thread's scratch memory, which is reused from chunk to chunk.
inline Scratch thread_scratch(size_t slots, size_t points) {
  thread_local Bytes memory;
  thread_local Buffer<PointInfo> infos;
  memory.resize(std::max(memory.size(), slots * Slots::kBytes));
  infos.resize(std::max(infos.size(), points));
  return {{memory.data()}, infos.data()};
}

}  // namespace pinpoly::laz
