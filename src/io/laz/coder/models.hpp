// The adaptive models of LAZ. Every constant of their arithmetic is fixed by the format.
#pragma once

#include <cstddef>

#include "io/laz/coder/team.hpp"

namespace pinpoly::laz {

/// An array of fixed-size slots, one for each model, at offsets known at compile time. A model is
/// set up at its first use. Most are never used, and then cost only address space.
struct Slots {
  static constexpr size_t kBytes = 1152;

  uint8_t* first;  ///< Aligned to 16 bytes.

  PINPOLY_INLINE Slots operator+(uint32_t slots) const noexcept {
    return {first + slots * uint32_t{kBytes}};
  }
  /// Like `+`, for an index that depends on the data. nvcc would compute that address in 64 bits,
  /// with several instructions for each term.
  PINPOLY_INLINE Slots operator[](uint32_t slot) const noexcept {
#ifdef __CUDA_ARCH__
    uint8_t* address = nullptr;
    asm("mad.wide.u32 %0, %1, %2, %3;" : "=l"(address) : "r"(slot), "n"(kBytes), "l"(first));
    assume_global(address);
    return {address};
#else
    return *this + slot;
#endif
  }
  /// Uses the slot for state that is not a model.
  template <class T>
  PINPOLY_INLINE T& as() const noexcept {
    static_assert(sizeof(T) <= kBytes);
    return *reinterpret_cast<T*>(first);
  }

  /// Marks `count` slots as unused.
  template <class Team>
  PINPOLY_HOST_DEVICE void clear(uint32_t count) const noexcept {
    Team::sync();
    for (uint32_t i = Team::lane(); i < count; i += Team::kLanes) (*this + i).as<uint64_t>() = 0;
    Team::sync();
  }
};

/// An adaptive frequency model of up to `Most` symbols. Each symbol gets a share of 2^15, and the
/// shares are recomputed at growing intervals. With `Most` above 256 the model takes two slots.
template <class Team, uint32_t Most>
struct SymbolModel {
  static constexpr uint32_t kBits = 15;
  /// A large model is searched in two steps: first for a group of this size, then within the group.
  static constexpr uint32_t kGroup = Most > 256 ? 32 : 8;
  static constexpr bool kGrouped = Most > 33;
  static constexpr uint32_t kPadded = (Most + kGroup - 1) / kGroup * kGroup;
  static constexpr uint16_t kBeyond = (1U << kBits) - 1;

  uint32_t countdown;  ///< Symbols until the shares are recomputed.
  uint32_t interval;   ///< Zero if unused.
  uint32_t total;
  uint32_t symbols;
  uint16_t group_ends[kGrouped ? 32 : 8];
  uint16_t starts[kPadded + 8];
  uint16_t counts[kPadded];

  PINPOLY_INLINE static SymbolModel& in(Slots slot, uint32_t symbols) noexcept {
    static_assert(sizeof(SymbolModel) <= Slots::kBytes * (Most > 256 ? 2 : 1));
    auto& model = *reinterpret_cast<SymbolModel*>(slot.first);
    if (model.countdown == 0) model.renew(symbols);
    return model;
  }

  /// The symbol whose share holds `value / unit`.
  PINPOLY_INLINE uint32_t find(uint32_t value, uint32_t unit, uint32_t last) const noexcept {
    const auto position = Team::quotient(value, unit);
    uint32_t found = 0;
    // The first start is zero, so counting the others gives the symbol.
    if constexpr (Most == 128) {
      // These are sets of changes. The upper ones, such as of a point's channel, are rare.
      found = Team::template count_up_to<32>(starts + 1, position);
      if (found < 32) return found;
    }
    if constexpr (Most == 33 && Team::kLanes == 1) {
      // These are bands of differences, which seldom take more than 15 bits.
      found = Team::template count_up_to<16>(starts + 1, position);
      if (found < 16) [[likely]]
        return found;
    }
    if constexpr (kGrouped) {
      const uint32_t group = Team::template count_up_to<32>(group_ends, position);
      found = (group < kPadded / kGroup - 1 ? group : kPadded / kGroup - 1) * kGroup;
      found += Team::template count_up_to<kGroup>(starts + found + 1, position);
    } else {
      found = Team::template count_up_to<(Most + 6) / 8 * 8>(starts + 1, position);
    }
    return found < last ? found : last;
  }

  /// `times` must be at most `countdown`.
  PINPOLY_INLINE void update(uint32_t symbol, uint32_t times = 1) noexcept {
    const uint32_t left = countdown - times;
    if constexpr (Most > 128) {
      Team::sync();
      Team::increment(counts, symbol, times);
    } else {
      const auto count = static_cast<uint16_t>(counts[symbol] + times);
      Team::sync();
      counts[symbol] = count;
    }
    countdown = left;
  }

 private:
  PINPOLY_HOST_DEVICE PINPOLY_NOINLINE void renew(uint32_t count) noexcept {
    assume_global(this);
    const bool unused = interval == 0;
    Team::sync();
    unused ? set_up(count) : revise();
  }

  PINPOLY_INLINE void set_up(uint32_t count) noexcept {
    for (uint32_t s = Team::lane(); s < kPadded; s += Team::kLanes) {
      counts[s] = 1;
      starts[s + 1] = kBeyond;
    }
    for (uint32_t g = Team::lane(); kGrouped && g < 32; g += Team::kLanes) group_ends[g] = kBeyond;
    symbols = count;
    compute_shares(count, (count + 6) / 2);
  }

  PINPOLY_INLINE void revise() noexcept {
    uint32_t sum = total + interval;
    if (sum > 1U << kBits) {
      uint32_t own = 0;
      for (uint32_t s = Team::lane(); s < symbols; s += Team::kLanes)
        own += counts[s] = static_cast<uint16_t>((counts[s] + 1) / 2);
      sum = Team::sum(own);
    }
    const uint32_t longer = interval * 5 / 4;
    compute_shares(sum, longer < (symbols + 6) * 8 ? longer : (symbols + 6) * 8);
  }

  PINPOLY_INLINE void compute_shares(uint32_t sum, uint32_t next_interval) noexcept {
    Team::sync();
    const uint32_t each = (symbols + Team::kLanes - 1) / Team::kLanes;
    const uint32_t first = Team::lane() * each;
    const uint32_t end = first + each < symbols ? first + each : symbols;
    uint32_t own = 0;
    for (uint32_t s = first; Team::kLanes > 1 && s < end; ++s) own += counts[s];
    uint32_t below = Team::sum_of_earlier_lanes(own);
    const uint32_t scale = (1U << 31) / sum;
    for (uint32_t s = first; s < end; ++s) {
      starts[s] = static_cast<uint16_t>((below * scale) >> (31 - kBits));
      below += counts[s];
    }
    Team::sync();
    for (uint32_t g = Team::lane(); kGrouped && g * kGroup < symbols; g += Team::kLanes)
      group_ends[g] = starts[(g + 1) * kGroup];
    total = sum;
    countdown = interval = next_interval;
    Team::sync();
  }
};

/// An adaptive model of one bit, with shares of 2^13.
struct BitModel {
  static constexpr uint32_t kBits = 13;

  uint32_t countdown;
  uint32_t interval;
  uint32_t total;
  uint32_t zeros;
  uint32_t zero_share;

  PINPOLY_INLINE static BitModel read(Slots slot) noexcept {
    const BitModel held = slot.as<BitModel>();
    return held.countdown != 0 ? held : BitModel{4, 4, 2, 1, 1U << (kBits - 1)};
  }

  PINPOLY_INLINE void update(uint32_t bit) noexcept {
    zeros += 1 - bit;
    if (--countdown != 0) return;
    total += interval;
    if (total > 1U << kBits) {
      zeros = (zeros + 1) / 2;
      total = (total + 1) / 2 > zeros ? (total + 1) / 2 : zeros + 1;
    }
    zero_share = (zeros * ((1U << 31) / total)) >> (31 - kBits);
    countdown = interval = interval * 5 / 4 < 64 ? interval * 5 / 4 : 64;
  }
};

}  // namespace pinpoly::laz
