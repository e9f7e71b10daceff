// Point formats 6 to 8: each field has its own stream, or layer. The first layer holds X, Y and
// everything that the other layers' models depend on. Each function here codes one layer of one
// chunk, except the first point, which is stored raw and must be in place.
//
// A scanner has up to four channels, each with its own models and its own previous point. A
// channel's first point is predicted from the point before it in the chunk.
#pragma once

#include <type_traits>

#include "io/laz/coder/colours.hpp"
#include "io/laz/coder/strided.hpp"
#include "io/laz/coder/times.hpp"

namespace pinpoly::laz {

/// The facts about a point that the first layer holds, and by which other layers choose models.
struct alignas(4) PointInfo {
  static constexpr uint8_t kNewAngle = 8;
  static constexpr uint8_t kNewTime = 16;
  static constexpr uint8_t kNewSource = 32;

  uint8_t returns;  ///< The return's number, then the number of returns, 4 bits each.
  uint8_t channel;
  uint8_t changed;  ///< Which fields differ from those of the channel's previous point.
  uint8_t band;     ///< The mean size class of the steps in X and Y: see Differences.

  PINPOLY_INLINE uint32_t number() const noexcept { return returns & 15; }
  PINPOLY_INLINE uint32_t total() const noexcept { return returns >> 4; }
  PINPOLY_INLINE uint32_t first() const noexcept { return number() == 1 ? 1 : 0; }
  PINPOLY_INLINE uint32_t last() const noexcept { return number() >= total() ? 1 : 0; }
  PINPOLY_INLINE uint32_t new_time() const noexcept { return (changed & kNewTime) != 0 ? 1 : 0; }
};

constexpr uint32_t kChannels = 4;
/// Enough for any one layer.
constexpr uint32_t kLayerSlots = 560;

class PositionLayer {
 public:
  template <class Coder>
  class Stream;

  /// `positions` has X and Y. A Writer needs all `infos`, except `band`, and a Reader the first.
  template <class Coder>
  PINPOLY_INLINE static void code(Coder& coder, Slots all, Strided positions, PointInfo* infos,
                                  uint32_t count) noexcept {
    Stream<Coder> stream(coder, all, positions, infos);
    Stream<Coder>::code_points(1, count, stream);
  }

 private:
  // The low two bits of `changes` say whether the return number is the same, +1, -1 or coded apart.
  static constexpr uint32_t kOtherNumber = 3;
  static constexpr uint32_t kNewTotal = 4;
  static constexpr uint32_t kNewChannel = 64;

  static constexpr uint32_t kChanges = 1;
  static constexpr uint32_t kChannel = kChanges + 8;
  static constexpr uint32_t kLeap = kChannel + 1;
  static constexpr uint32_t kTotals = kLeap + 1;
  static constexpr uint32_t kNumbers = kTotals + 16;
  static constexpr uint32_t kSteps = kNumbers + 16;
  static constexpr uint32_t kSlots = kSteps + Positions::kSlots;
  static_assert(kChannels * kSlots <= kLayerSlots);

  struct Previous {
    uint32_t x;
    uint32_t y;
    PointInfo info;
  };
  struct Memory {
    Median steps[12][2];
    Previous last;  ///< Saved while another channel is current.
  };

  template <class Team>
  PINPOLY_HOST_DEVICE PINPOLY_NOINLINE static void start(Slots slots) noexcept {
    slots.clear<Team>(kSlots);
    slots.as<Memory>() = {};
    Team::sync();
  }

  /// Which of six predictor histories a return uses. The format's table has a word for each number
  /// of returns, with a hex digit for each return number, from the right.
  PINPOLY_INLINE static uint32_t kind(PointInfo info) noexcept {
    static constexpr uint64_t kTable[16]{
        0x5555555443543210, 0x3333333333333101, 0x3333344444444212, 0x4444444444445433,
        0x4444444444454434, 0x4444444444544435, 0x4444444445444433, 0x4444444454444434,
        0x4444444544444434, 0x4444445444444435, 0x4444454444444435, 0x4445544444444335,
        0x4455544444444335, 0x4555444444444335, 0x5554444444444335, 0x5544444444444335};
    return (kTable[info.total()] >> (4 * info.number())) & 15;
  }

  PINPOLY_INLINE static uint32_t changes_of(PointInfo next, PointInfo last) noexcept {
    const uint32_t step = (next.number() - last.number()) % 16;
    return next.changed | (next.total() != last.total() ? kNewTotal : 0) |
           (step < 2 ? step : (step == 15 ? 2 : kOtherNumber));
  }

  /// `last` has the previous point's `returns`, and the current point's `changed`.
  template <class Coder>
  PINPOLY_INLINE static uint8_t code_returns(Coder& coder, Slots slots, uint32_t changes,
                                             PointInfo last, PointInfo given) noexcept {
    const uint32_t total =
        (changes & kNewTotal) != 0
            ? coder.template symbol<16>(slots[last.total()] + kTotals, given.total())
            : last.total();
    const uint32_t step = changes & kOtherNumber;
    uint32_t number = last.number() + (step == 2 ? 15 : step);
    if (step == kOtherNumber && last.new_time() != 0) {
      number = coder.template symbol<16>(slots + (kNumbers + last.number()), given.number());
    } else if (step == kOtherNumber) {
      number = last.number() + 2 +
               coder.template symbol<13>(slots + kLeap, (given.number() - last.number() - 2) % 16);
    }
    return static_cast<uint8_t>((total << 4) | (number % 16));
  }
};

/// The state of one chunk's position layer between its points.
template <class Coder>
class PositionLayer::Stream {
 public:
  PINPOLY_INLINE Stream(Coder& coder, Slots all, Strided positions, PointInfo* infos) noexcept
      : steps{coder},
        all_(all),
        positions_(positions),
        infos_(infos),
        last_{static_cast<uint32_t>(positions.get<4>(0)),
              static_cast<uint32_t>((positions + 4).get<4>(0)), infos[0]},
        started_(1U << last_.info.channel),
        slots_(all + last_.info.channel * kSlots) {
    start<Team>(slots_);
    note_returns();
  }

  /// Codes the points from `first` to `end` of several chunks in step, or until a stream runs out.
  /// Returns the first point that is left.
  template <class... Streams>
  PINPOLY_INLINE static uint32_t code_points(uint32_t first, uint32_t end,
                                             Streams&... streams) noexcept {
    uint32_t i = first;
    for (; i < end && (streams.steps.coder.in_bounds() && ...); ++i) {
      (streams.code_info(i), ...);
      Positions::code_steps(streams.steps...);
      (streams.store(i), ...);
    }
    return i;
  }

  /// Codes the point's changes, channel and returns, and sets `steps` up for it.
  PINPOLY_INLINE void code_info(uint32_t i) noexcept {
    Coder& coder = steps.coder;
    const PointInfo given = Coder::kWrites ? infos_[i] : PointInfo{};
    PointInfo& info = last_.info;
    const uint32_t context = first_and_last_ + 4 * info.new_time();
    const uint32_t wanted = Coder::kWrites ? changes_of(given, previous_in(given.channel).info) |
                                                 (given.channel != info.channel ? kNewChannel : 0)
                                           : 0;
    const uint32_t changes = coder.template symbol<128>(slots_[context] + kChanges, wanted);
    if ((changes & kNewChannel) != 0) {
      const uint32_t left = info.channel;
      enter((left + 1 +
             coder.template symbol<3>(slots_ + kChannel, (given.channel - left - 1) % kChannels)) %
            kChannels);
    }
    info.changed = changes & (PointInfo::kNewAngle | PointInfo::kNewTime | PointInfo::kNewSource);
    if ((changes & (kNewTotal | kOtherNumber | kNewChannel)) != 0) {
      info.returns = code_returns(coder, slots_, changes, info, given);
      note_returns();
    }
    const uint64_t next = positions_.to_encode<Coder, 8>(i);
    steps.slots = slots_ + kSteps;
    steps.medians = slots_.as<Memory>().steps[2 * kind_ + info.new_time()];
    steps.dx = static_cast<uint32_t>(next) - last_.x;
    steps.dy = static_cast<uint32_t>(next >> 32) - last_.y;
  }

  PINPOLY_INLINE void store(uint32_t i) noexcept {
    last_.x += steps.dx;
    last_.y += steps.dy;
    positions_.decoded<Coder, 8>(i, last_.x | uint64_t{last_.y} << 32);
    // A CPU that loaded `info` as one word would wait for the stores of its single bytes.
    const PointInfo& info = last_.info;
    infos_[i] = std::bit_cast<PointInfo>(info.returns | info.channel << 8 | info.changed << 16 |
                                         steps.mean_band() << 24);
  }

  Positions::Steps<Coder> steps;

 private:
  using Team = Coder::Team;

  /// Most points have the returns of the point before, so what follows from those is kept.
  PINPOLY_INLINE void note_returns() noexcept {
    const PointInfo info = last_.info;
    first_and_last_ = info.first() + 2 * info.last();
    kind_ = kind(info);
    steps.single = info.total() == 1 ? 1 : 0;
  }

  PINPOLY_INLINE Previous previous_in(uint32_t channel) const noexcept {
    return channel != last_.info.channel && ((started_ >> channel) & 1) != 0
               ? (all_ + channel * kSlots).template as<Memory>().last
               : last_;
  }

  PINPOLY_INLINE void enter(uint32_t channel) noexcept {
    slots_.as<Memory>().last = last_;
    last_ = previous_in(channel);
    last_.info.channel = static_cast<uint8_t>(channel);
    slots_ = all_ + channel * kSlots;
    if (((started_ >> channel) & 1) == 0) start<Team>(slots_);
    started_ |= 1U << channel;
  }

  Slots all_;
  Strided positions_;
  PointInfo* infos_;
  Previous last_;
  uint32_t started_;  ///< A bit for each channel.
  Slots slots_;       ///< Of the current channel.
  uint32_t first_and_last_ = 0;
  uint32_t kind_ = 0;
};

/// For a byte that seldom changes, in a warp. Codes the points from `first` on that repeat `last`,
/// as `symbol` of the model in `slot`, and returns how many. `same_model(i)` tests a point.
///
/// Each lane looks at one point ahead, and the model is then read and updated once for the whole
/// run. That leaves a tenth of the instructions for each point.
template <class Coder, class SameModel>
PINPOLY_INLINE uint32_t code_run(Coder& coder, Slots slot, uint32_t symbol, uint64_t last,
                                 Strided values, uint32_t first, uint32_t count,
                                 SameModel same_model) noexcept {
  using Team = Coder::Team;
  const uint32_t own = first + Team::lane();
  const uint32_t most = Team::leading(own < count && same_model(own) &&
                                      (!Coder::kWrites || values.get<1>(own) == last));
  if (most == 0) return 0;
  const uint32_t length = coder.template run<256>(slot, symbol, most);
  if (!Coder::kWrites && Team::lane() < length)
    Team::store_streaming(values.at(own), static_cast<uint8_t>(last));
  return length;
}

/// The channels of a `Field`'s layer. Each has its own models, which `Field::start` sets up from
/// the previous value.
template <class Field, class Team>
struct FieldChannels {
  /// The first slot saves the channel's value while another channel is current.
  static constexpr uint32_t kSlots = 1 + Field::kSlots;
  static_assert(kChannels * kSlots <= kLayerSlots);

  PINPOLY_INLINE Slots models(uint32_t channel) const noexcept { return all[channel * kSlots] + 1; }

  /// Call it for the first point too.
  PINPOLY_INLINE void enter(uint32_t channel) noexcept {
    Team::sync();
    (all + current * kSlots).template as<uint64_t>() = last;
    current = channel;
    if (((started >> channel) & 1) != 0) {
      last = all[channel * kSlots].template as<uint64_t>();
    } else {
      models(channel).template clear<Team>(Field::kSlots);
      Field::template start<Team>(models(channel), last);
    }
    started |= 1U << channel;
  }

  Slots all;
  uint64_t last;  ///< The current channel's previous value.
  uint32_t current;
  uint32_t started = 0;  ///< A bit for each channel.
};

/// Codes the layer of a `Field`. Returns whether the value ever changes; if not, the layer is left
/// empty.
template <class Field, class Coder>
PINPOLY_INLINE bool code_layer(Coder& coder, Slots all, Strided values, const PointInfo* infos,
                               uint32_t count) noexcept {
  using Team = Coder::Team;
  FieldChannels<Field, Team> channels{all, Field::own_bits(values.get<Field::kBytes>(0)),
                                      infos[0].channel};
  uint64_t& last = channels.last;
  bool changed = false;
  for (uint32_t i = 0; i < count && coder.in_bounds(); ++i) {
    const PointInfo info = infos[i];
    const Slots slots = channels.models(info.channel);
    if (info.channel != channels.current || i == 0) {
      channels.enter(info.channel);
      if (i == 0) continue;
    }
    const uint64_t value = Field::code(coder, slots, info, last,
                                       Field::own_bits(values.to_encode<Coder, Field::kBytes>(i)));
    const bool repeats = value == last;
    changed = changed || !repeats || (info.changed & Field::kChangeFlag) != 0;
    values.decoded<Coder, Field::kBytes>(i, Field::stored(last = value, info));
    if constexpr (Team::kLanes > 1 && requires { &Field::context; }) {
      if (!repeats) continue;
      const uint32_t context = Field::context(info, last);
      i += code_run(coder, slots[context], last, last, values, i + 1, count, [&](uint32_t next) {
        return infos[next].channel == channels.current &&
               Field::context(infos[next], last) == context;
      });
    }
  }
  return changed;
}

/// The defaults for a `Field` of `code_layer`.
struct PlainField {
  static constexpr uint8_t kChangeFlag = 0;

  template <class Team>
  PINPOLY_INLINE static void start(Slots /*slots*/, uint64_t /*value*/) noexcept {}
  PINPOLY_INLINE static uint64_t own_bits(uint64_t stored) noexcept { return stored; }
  PINPOLY_INLINE static uint64_t stored(uint64_t value, PointInfo /*info*/) noexcept {
    return value;
  }
};

/// A field that keeps a prediction for each of eight kinds of return.
struct FieldWithHistories : PlainField {
  struct Histories {
    uint32_t of[8];
  };

  template <class Team>
  PINPOLY_INLINE static void start(Slots slots, uint64_t value) noexcept {
    for (uint32_t& history : slots.as<Histories>().of) history = static_cast<uint32_t>(value);
    Team::sync();
  }
};

struct HeightField : FieldWithHistories {
  static constexpr uint32_t kBytes = 4;
  static constexpr uint32_t kSlots = 1 + Positions::Z::kSlots;

  PINPOLY_INLINE static uint32_t& history(Slots slots, PointInfo info) noexcept {
    return slots.as<Histories>().of[Positions::level(info.number(), info.total())];
  }
  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, PointInfo info, uint64_t /*last*/,
                                      uint64_t value) noexcept {
    uint32_t& height = history(slots, info);
    return height = Positions::code_height(coder, slots + 1, info.total() == 1 ? 1 : 0, info.band,
                                           height, value);
  }
};

/// One chunk's height layer, which a CPU thread decodes in step with another's.
template <class Coder>
class HeightStream {
 public:
  /// The first height must be in place.
  PINPOLY_INLINE HeightStream(Coder& coder, Slots all, Strided heights,
                              const PointInfo* infos) noexcept
      : coder_(coder),
        heights_(heights),
        infos_(infos),
        channels_{all, heights.get<4>(0), infos[0].channel} {
    channels_.enter(infos[0].channel);
  }

  /// As for the position layer.
  template <class... Streams>
  PINPOLY_INLINE static uint32_t code_points(uint32_t first, uint32_t end,
                                             Streams&... streams) noexcept {
    uint32_t i = first;
    for (; i < end && (streams.coder_.in_bounds() && ...); ++i) {
      (streams.decode_band(i), ...);
      (streams.decode_offset(i), ...);
    }
    return i;
  }

 private:
  PINPOLY_INLINE void decode_band(uint32_t i) noexcept {
    const PointInfo info = infos_[i];
    if (info.channel != channels_.current) channels_.enter(info.channel);
    const Slots slots = channels_.models(info.channel);
    history_ = &HeightField::history(slots, info);
    slots_ = slots + 1;
    band_ = Positions::Z::code_band(
        coder_, slots_, Positions::height_context(info.total() == 1 ? 1 : 0, info.band), 0, 0);
  }
  PINPOLY_INLINE void decode_offset(uint32_t i) noexcept {
    channels_.last = *history_ = Positions::Z::code_offset(coder_, slots_, band_, *history_, 0);
    heights_.put<4>(i, channels_.last);
  }

  Coder& coder_;
  Strided heights_;
  const PointInfo* infos_;
  FieldChannels<HeightField, typename Coder::Team> channels_;
  // Of the current point.
  Slots slots_{};
  uint32_t* history_ = nullptr;
  uint32_t band_ = 0;
};

struct IntensityField : FieldWithHistories {
  static constexpr uint32_t kBytes = 2;
  static constexpr uint32_t kSlots = 1 + Differences<16, 4>::kSlots;

  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, PointInfo info, uint64_t /*last*/,
                                      uint64_t value) noexcept {
    const uint32_t kind = 2 * info.first() + info.last();
    uint32_t& history = slots.as<Histories>().of[2 * kind + info.new_time()];
    return history = Differences<16, 4>::code(coder, slots + 1, kind, history, value);
  }
};

struct ClassField : PlainField {
  static constexpr uint32_t kBytes = 1;
  static constexpr uint32_t kSlots = 64;

  /// The number of the point's model. A field that has this is coded in runs: see `code_run`.
  PINPOLY_INLINE static uint32_t context(PointInfo info, uint64_t last) noexcept {
    return last % 32 * 2 + (info.first() & info.last());
  }
  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, PointInfo info, uint64_t last,
                                      uint64_t value) noexcept {
    return coder.template likely_symbol<256>(slots[context(info, last)], value, last);
  }
};

/// The byte of flags, without the channel in its middle.
struct FlagField : PlainField {
  static constexpr uint32_t kBytes = 1;
  static constexpr uint32_t kSlots = 64;

  PINPOLY_INLINE static uint64_t own_bits(uint64_t stored) noexcept {
    return ((stored >> 2) & 0x30) | (stored & 15);
  }
  PINPOLY_INLINE static uint64_t stored(uint64_t value, PointInfo info) noexcept {
    return ((value & 0x30) << 2) | (info.channel << 4) | (value & 15);
  }
  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, PointInfo /*info*/, uint64_t last,
                                      uint64_t value) noexcept {
    return coder.template likely_symbol<64>(slots[last], value, last);
  }
};

struct UserDataField : PlainField {
  static constexpr uint32_t kBytes = 1;
  static constexpr uint32_t kSlots = 64;

  PINPOLY_INLINE static uint32_t context(PointInfo /*info*/, uint64_t last) noexcept {
    return last / 4;
  }
  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, PointInfo info, uint64_t last,
                                      uint64_t value) noexcept {
    return coder.template symbol<256>(slots[context(info, last)], value);
  }
};

/// The scan angle and the point source, which are coded only where the first layer flags a change.
template <uint8_t ChangeFlag, uint32_t Contexts>
struct SparseField : PlainField {
  static constexpr uint8_t kChangeFlag = ChangeFlag;
  static constexpr uint32_t kBytes = 2;
  static constexpr uint32_t kSlots = Differences<16, Contexts>::kSlots;

  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, PointInfo info, uint64_t last,
                                      uint64_t value) noexcept {
    return (info.changed & kChangeFlag) != 0
               ? Differences<16, Contexts>::code(coder, slots, info.new_time() % Contexts, last,
                                                 value)
               : last;
  }
};
using AngleField = SparseField<PointInfo::kNewAngle, 2>;
using SourceField = SparseField<PointInfo::kNewSource, 1>;

struct TimeField : PlainField {
  static constexpr uint8_t kChangeFlag = PointInfo::kNewTime;
  static constexpr uint32_t kBytes = 8;
  static constexpr uint32_t kSlots = Times<false>::kSlots;

  template <class Team>
  PINPOLY_INLINE static void start(Slots slots, uint64_t value) noexcept {
    Times<false>::start<Team>(slots, value);
  }
  template <class Coder>
  PINPOLY_INLINE static uint64_t code(Coder& coder, Slots slots, PointInfo info, uint64_t last,
                                      uint64_t value) noexcept {
    return info.new_time() != 0 ? Times<false>::code(coder, slots, value) : last;
  }
};

/// Codes the layer of a Colour, an Infrared or an ExtraByte. Returns whether it must be stored.
///
/// Item version 4 gives each channel a context. Version 3 uses a channel's context only for the
/// point at which the channel changes, and context 0 for all others. When version 3 returns to a
/// context, it also predicts from, and updates, the value of the context that it just left.
template <class Item, class Coder>
PINPOLY_INLINE bool code_item_layer(Coder& coder, Slots all, Strided values, const PointInfo* infos,
                                    uint32_t count, uint32_t version) noexcept {
  struct Previous {
    uint64_t in[kChannels];
  };
  all.clear<typename Coder::Team>(1 + kChannels * Item::kSlots);
  auto& previous = all.as<Previous>();
  uint32_t context = infos[0].channel;
  uint32_t started = 1U << context;
  previous.in[context] = values.get<Item::kBytes>(0);
  bool changed = false;
  for (uint32_t i = 1; i < count && coder.in_bounds(); ++i) {
    const uint32_t left = context;
    context = version >= 4 || infos[i].channel != infos[i - 1].channel ? infos[i].channel : 0;
    const bool fresh = ((started >> context) & 1) == 0;
    started |= 1U << context;
    const uint32_t kept = version >= 4 || fresh ? context : left;
    const uint64_t last = previous.in[fresh ? left : kept];
    const uint64_t value = Item::code(coder, all + (1 + context * Item::kSlots), last,
                                      values.to_encode<Coder, Item::kBytes>(i), changed);
    previous.in[kept] = value;
    values.decoded<Coder, Item::kBytes>(i, value);
    if constexpr (Coder::Team::kLanes > 1 && std::is_same_v<Item, ExtraByte>) {
      if (value != last || kept != context || (version < 4 && context != 0)) continue;
      i += code_run(coder, all[1 + context], 0, last, values, i + 1, count,
                    [&](uint32_t next) { return infos[next].channel == infos[i].channel; });
    }
  }
  return changed;
}

}  // namespace pinpoly::laz
