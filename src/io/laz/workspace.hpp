// What the own encoder and decoder share on the CPU.
#pragma once

#include "io/laz/coder/chunks.hpp"
#include "support/bytes.hpp"

namespace pinpoly::laz {

/// Each thread keeps its own from chunk to chunk.
inline Scratch thread_scratch(size_t slots, size_t points) {
  thread_local Bytes memory;
  thread_local Buffer<PointInfo> infos;
  memory.resize(std::max(memory.size(), slots * Slots::kBytes));
  infos.resize(std::max(infos.size(), points));
  return {{memory.data()}, infos.data()};
}

/// A Writer does not write through it.
template <class T>
Strided strided(const T* values, size_t stride = sizeof(T)) noexcept {
  return {reinterpret_cast<uint8_t*>(const_cast<T*>(values)), static_cast<uint32_t>(stride)};
}

}  // namespace pinpoly::laz
