// A stream is decoded symbol by symbol, but finding a symbol and revising a model can be shared
// out. A team is who shares them: the lanes of a warp, which all run the rest of the code in step,
// or one CPU thread with its vector unit.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "geometry/portable.hpp"

#if defined(__SSE2__) && !defined(__CUDACC__)
#include <emmintrin.h>
#endif

namespace pinpoly::laz {

template <class T>
PINPOLY_INLINE T read(const uint8_t* at) noexcept {
  T value;
  memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
PINPOLY_INLINE void write(uint8_t* at, T value) noexcept {
  memcpy(at, &value, sizeof value);
}

PINPOLY_INLINE uint32_t leading_zeros(uint32_t value) noexcept {
#ifdef __CUDA_ARCH__
  return __clz(value);
#else
  return std::countl_zero(value);
#endif
}

#ifndef __CUDACC__
struct Solo {
  static constexpr uint32_t kLanes = 1;

  static uint32_t lane() noexcept { return 0; }
  /// What any lane wrote before this, every lane reads after it.
  static void sync() noexcept {}
  static uint32_t sum(uint32_t own) noexcept { return own; }
  static uint32_t sum_of_earlier_lanes(uint32_t /*own*/) noexcept { return 0; }

  /// How many of `Count` rising values, all below 2^15, are at most `limit`. `Count` is a multiple
  /// of 8, and at most 40.
  template <uint32_t Count>
  static uint32_t count_up_to(const uint16_t* values, uint32_t limit) noexcept {
    uint64_t above = uint64_t{1} << Count;
#ifdef __SSE2__
    const __m128i limits = _mm_set1_epi16(static_cast<int16_t>(limit));
    const auto compared = [&](uint32_t i) {
      return i < Count ? _mm_cmpgt_epi16(
                             _mm_loadu_si128(reinterpret_cast<const __m128i*>(values + i)), limits)
                       : _mm_setzero_si128();
    };
    for (uint32_t i = 0; i < Count; i += 16)
      above |=
          static_cast<uint64_t>(_mm_movemask_epi8(_mm_packs_epi16(compared(i), compared(i + 8))))
          << i;
#else
    for (uint32_t i = 0; i < Count; ++i) above |= uint64_t{values[i] > limit} << i;
#endif
    return std::countr_zero(above);
  }

  /// Four bytes, the first the most significant. All four must be readable.
  static uint32_t read_big_endian(const uint8_t* at) noexcept {
    return __builtin_bswap32(read<uint32_t>(at));
  }
  static void write_big_endian(uint8_t* at, uint32_t word) noexcept {
    write(at, __builtin_bswap32(word));
  }
};
#endif

}  // namespace pinpoly::laz
