#pragma once

#include "io/laz/coder/numbers.hpp"

namespace pinpoly::laz {

/// Codes GPS times, taken as 64-bit integers.
///
/// It tracks up to four interleaved sequences, each with a typical step. A symbol gives the next
/// step as a rough multiple of that, switches sequence, or starts a new one. With `Repeats` a
/// symbol can also say that the time is unchanged, which layered formats say in their first layer.
template <bool Repeats>
class Times {
 public:
  using Steps = Differences<32, 9>;
  static constexpr uint32_t kSlots = 4 + Steps::kSlots;

  /// Call after clearing the slots.
  template <class Team>
  PINPOLY_INLINE static void start(Slots slots, uint64_t time) noexcept {
    slots.as<State>() = {{{time}}};
    Team::sync();
  }

  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, uint64_t time) noexcept {
    auto& state = slots.as<State>();
    // An encoder switches only to a sequence that then codes the time, so more turns mean damage.
    for (int turns = 0; turns < 4; ++turns) {
      const uint32_t current = state.current;
      const uint32_t newest = state.newest;
      Sequence own = state.sequences[current];
      const uint32_t symbol =
          code_symbol(coder, slots, own, Coder::kWrites ? choose(state, time) : 0);
      if (symbol == kSame) return own.time;
      if (symbol > kNewSequence) {
        state.current = (current + symbol - kNewSequence) % 4;
        continue;
      }
      const Prediction guess = predict(symbol, own);
      const uint32_t coded =
          Steps::code(coder, slots + 4, guess.context, guess.value,
                      static_cast<uint32_t>(symbol == kNewSequence ? time >> 32 : time - own.time));
      if (symbol == kNewSequence) {
        time = (uint64_t{coded} << 32) | code_raw(coder, 32, static_cast<uint32_t>(time));
        state.current = state.newest = (newest + 1) % 4;
        state.sequences[(newest + 1) % 4] = {time};
        return time;
      }
      own.time += static_cast<int32_t>(coded);
      const bool outlier =
          symbol == 0 || symbol == kMaxMultiple || symbol == kMaxMultiple + kMaxNegative;
      own.outliers = symbol == 1 ? 0 : own.outliers + (outlier ? 1 : 0);
      if (own.step == 0 || own.outliers > 3) own = {own.time, coded};
      state.sequences[current] = own;
      return own.time;
    }
    coder.mark_invalid();
    return 0;
  }

 private:
  // Symbols 0 to 500 are multiples of the step, and the next ten are the multiples -1 to -10.
  static constexpr uint32_t kMaxMultiple = 500;
  static constexpr uint32_t kMaxNegative = 10;
  static constexpr uint32_t kNewSequence = kMaxMultiple + kMaxNegative + (Repeats ? 2 : 1);
  static constexpr uint32_t kSame = Repeats ? kNewSequence - 1 : UINT32_MAX;

  struct Sequence {
    uint64_t time;
    uint32_t step;
    uint32_t outliers;  ///< Consecutive steps that were far from `step`.
  };
  struct State {
    Sequence sequences[4];
    uint32_t current;
    uint32_t newest;
  };
  struct Prediction {
    uint32_t context;
    uint32_t value;
  };

  PINPOLY_INLINE static uint32_t choose(const State& state, uint64_t time) noexcept {
    const Sequence& own = state.sequences[state.current];
    if (Repeats && time == own.time) return kSame;
    uint32_t turn = 0;
    for (; turn < 4; ++turn) {
      const auto apart =
          static_cast<int64_t>(time - state.sequences[(state.current + turn) % 4].time);
      if (apart == static_cast<int32_t>(apart)) break;
    }
    if (turn > 0) return kNewSequence + turn % 4;
    if (own.step == 0) return 1;
    const double ratio = static_cast<float>(static_cast<int32_t>(time - own.time)) /
                         static_cast<float>(static_cast<int32_t>(own.step));
    // Encoders round through 32 bits, in which 2^31 comes out negative.
    if (ratio >= 0x1p31 || ratio <= -1.0 * kMaxNegative) return kMaxMultiple + kMaxNegative;
    if (ratio >= kMaxMultiple) return kMaxMultiple;
    // NOLINTNEXTLINE(bugprone-incorrect-roundings): the format rounds in this way
    const auto whole = static_cast<uint32_t>((ratio < 0 ? -ratio : ratio) + 0.5);
    return ratio < 0 && whole > 0 ? kMaxMultiple + whole : whole;
  }

  /// A sequence with no step yet uses a smaller model without multiples. Its step symbol maps to 1.
  template <class Coder>
  PINPOLY_INLINE static uint32_t code_symbol(Coder& coder, Slots slots, const Sequence& own,
                                             uint32_t symbol) noexcept {
    if (own.step != 0) return coder.template symbol<kNewSequence + 4>(slots + 2, symbol);
    constexpr uint32_t kStep = Repeats ? 1 : 0;
    const uint32_t wanted =
        symbol == kSame ? 0 : kStep + (symbol == 1 ? 0 : 1 + symbol - kNewSequence);
    const uint32_t found = coder.template symbol<kStep + 5>(slots + 1, wanted);
    if (Repeats && found == 0) return kSame;
    return found == kStep ? 1 : found - kStep - 1 + kNewSequence;
  }

  PINPOLY_INLINE static Prediction predict(uint32_t symbol, const Sequence& own) noexcept {
    if (symbol == kNewSequence) return {8, static_cast<uint32_t>(own.time >> 32)};
    if (own.step == 0) return {0, 0};
    if (symbol > kMaxMultiple)
      return {symbol < kMaxMultiple + kMaxNegative ? 5U : 6U, (kMaxMultiple - symbol) * own.step};
    if (symbol <= 1) return {symbol == 0 ? 7U : 1U, symbol * own.step};
    return {symbol < 10 ? 2U : (symbol < kMaxMultiple ? 3U : 4U), symbol * own.step};
  }
};

}  // namespace pinpoly::laz
