#pragma once

#include "io/laz/coder/team.hpp"

namespace pinpoly::laz {

/// A view of one field of every point, either inside records or in an array of its own.
struct Strided {
  uint8_t* first;
  uint32_t stride;

  PINPOLY_INLINE Strided operator+(uint32_t offset) const noexcept {
    return {first + offset, stride};
  }

  PINPOLY_INLINE uint8_t* at(uint32_t point) const noexcept {
    return first + size_t{point} * stride;
  }

  template <uint32_t Bytes>
  PINPOLY_INLINE void put(uint32_t point, uint64_t value) const noexcept {
    memcpy(at(point), &value, Bytes);
  }
  template <uint32_t Bytes>
  PINPOLY_INLINE uint64_t get(uint32_t point) const noexcept {
    const uint8_t* at = this->at(point);
    if constexpr (Bytes == 1) return *at;
    if constexpr (Bytes == 2) return read<uint16_t>(at);
    if constexpr (Bytes == 4) return read<uint32_t>(at);
    if constexpr (Bytes == 6) return read<uint32_t>(at) | uint64_t{read<uint16_t>(at + 4)} << 32;
    if constexpr (Bytes == 8) return read<uint64_t>(at);
  }
  /// Loads the value for a Writer to encode. For a Reader it returns zero, and reads no memory.
  template <class Coder, uint32_t Bytes>
  PINPOLY_INLINE uint64_t to_encode(uint32_t point) const noexcept {
    return Coder::kWrites ? get<Bytes>(point) : 0;
  }
  /// Stores the value that a Reader decoded, one byte per lane. Does nothing for a Writer.
  template <class Coder, uint32_t Bytes>
  PINPOLY_INLINE void decoded(uint32_t point, uint64_t value) const noexcept {
    using Team = Coder::Team;
    if constexpr (Coder::kWrites) return;
    if constexpr (Team::kLanes == 1) {
      put<Bytes>(point, value);
    } else if (Team::lane() < Bytes) {
      Team::store_streaming(at(point) + Team::lane(),
                            static_cast<uint8_t>(value >> (8 * Team::lane())));
    }
  }
};

/// Casts away const, which is safe because encoding only reads the values.
template <class T>
Strided strided(const T* values, size_t stride = sizeof(T)) noexcept {
  return {reinterpret_cast<uint8_t*>(const_cast<T*>(values)), static_cast<uint32_t>(stride)};
}

}  // namespace pinpoly::laz
