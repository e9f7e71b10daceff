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

/// Casts away const, which is safe because encoding only reads the values.
template <class T>
Strided strided(const T* values, size_t stride = sizeof(T)) noexcept {
  return {reinterpret_cast<uint8_t*>(const_cast<T*>(values)), static_cast<uint32_t>(stride)};
}

}  // namespace pinpoly::laz
