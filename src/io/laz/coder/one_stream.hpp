// Point formats 0 to 3, in version 2 of their items: all fields of a chunk share one stream.
#pragma once

#include "io/laz/coder/colours.hpp"
#include "io/laz/coder/strided.hpp"
#include "io/laz/coder/times.hpp"
#include "io/laz/point_format.hpp"

namespace pinpoly::laz {

class OneStream {
 public:
  PINPOLY_INLINE static constexpr uint32_t slots_for(size_t extra_bytes) noexcept {
    return kExtra + static_cast<uint32_t>(extra_bytes);
  }

  /// Codes all records but the first, which is stored raw and must be in place.
  template <class Coder>
  PINPOLY_INLINE static void code(Coder& coder, Slots slots, const RecordLayout& layout,
                                  Strided records, uint32_t count) noexcept {
    using Team = Coder::Team;
    const PointFormat format = layout.format;
    const auto extra = static_cast<uint32_t>(layout.size - format.size);

    slots.clear<Team>(slots_for(extra));
    slots.as<Memory>() = {};
    Times<true>::start<Team>(slots + kTime,
                             format.time != 0 ? (records + format.time).get<8>(0) : 0);
    auto x = static_cast<uint32_t>(records.get<4>(0));
    auto y = static_cast<uint32_t>((records + 4).get<4>(0));
    uint64_t attributes = (records + 12).get<8>(0);
    uint64_t colour = format.colour != 0 ? (records + format.colour).get<6>(0) : 0;
    bool changed = false;

    for (uint32_t i = 1; i < count && coder.in_bounds(); ++i) {
      attributes = code_attributes(coder, slots, attributes, (records + 12).to_encode<Coder, 8>(i));
      const uint32_t number = (attributes >> 16) & 7;
      const uint32_t returns = (attributes >> 19) & 7;
      const uint32_t single = returns == 1 ? 1 : 0;
      auto& memory = slots.as<Memory>();
      const uint64_t next = records.to_encode<Coder, 8>(i);
      Positions::Steps<Coder> steps{coder,
                                    slots + kSteps,
                                    memory.steps[kind(number, returns)],
                                    single,
                                    static_cast<uint32_t>(next) - x,
                                    static_cast<uint32_t>(next >> 32) - y};
      Positions::code_steps(steps);
      x += steps.dx;
      y += steps.dy;
      uint32_t& height = memory.heights[Positions::level(number, returns)];
      const uint32_t z = Positions::code_height(coder, slots + kHeight, single, steps.mean_band(),
                                                height, (records + 8).to_encode<Coder, 4>(i));
      height = z;
      records.decoded<Coder, 8>(i, x | uint64_t{y} << 32);
      (records + 8).decoded<Coder, 4>(i, z);
      (records + 12).decoded<Coder, 8>(i, attributes);
      if (format.time != 0) {
        const Strided times = records + format.time;
        times.decoded<Coder, 8>(
            i, Times<true>::code(coder, slots + kTime, times.to_encode<Coder, 8>(i)));
      }
      if (format.colour != 0) {
        const Strided colours = records + format.colour;
        colour =
            Colour::code(coder, slots + kColour, colour, colours.to_encode<Coder, 6>(i), changed);
        colours.decoded<Coder, 6>(i, colour);
      }
      for (uint32_t byte = 0; byte < extra; ++byte) {
        const Strided own = records + format.size + byte;
        Team::sync();
        own.decoded<Coder, 1>(i, code_byte(coder, slots + kExtra + byte, own.get<1>(i - 1),
                                           own.to_encode<Coder, 1>(i)));
      }
    }
  }

 private:
  using Intensity = Differences<16, 4>;
  using Source = Differences<16, 1>;

  static constexpr uint32_t kChanges = 1;
  static constexpr uint32_t kAngle = kChanges + 1;
  static constexpr uint32_t kReturns = kAngle + 2;
  static constexpr uint32_t kClass = kReturns + 256;
  static constexpr uint32_t kUserData = kClass + 256;
  static constexpr uint32_t kIntensity = kUserData + 256;
  static constexpr uint32_t kSource = kIntensity + Intensity::kSlots;
  static constexpr uint32_t kSteps = kSource + Source::kSlots;
  static constexpr uint32_t kHeight = kSteps + Positions::kSlots;
  static constexpr uint32_t kTime = kHeight + Positions::Z::kSlots;
  static constexpr uint32_t kColour = kTime + Times<true>::kSlots;
  static constexpr uint32_t kExtra = kColour + Colour::kSlots;

  struct Memory {
    Median steps[16][2];
    uint32_t heights[8];
    uint16_t intensities[16];
  };

  /// Which of 16 predictor histories a return uses. The format's table has a word for each number
  /// of returns, with a hex digit for each return number, from the right.
  PINPOLY_INLINE static uint32_t kind(uint32_t number, uint32_t returns) noexcept {
    const uint64_t low = returns < 2 ? 0x9AA6310E'89ABCDEF : 0xBCC8543C'ABB7421D;
    const uint64_t high = returns < 6 ? 0xDEEDCBAA'CDD9876B : 0xFEDCBA98'EFEDCBA9;
    return ((returns < 4 ? low : high) >> (4 * (returns % 2 * 8 + number))) & 15;
  }

  /// Bytes 12 to 19: intensity, returns, class, scan angle, user data and source.
  template <class Coder>
  PINPOLY_INLINE static uint64_t code_attributes(Coder& coder, Slots slots, uint64_t last,
                                                 uint64_t next) noexcept {
    const auto byte = [](uint64_t of, uint32_t i) {
      return static_cast<uint32_t>(of >> (8 * i)) & 255;
    };
    const auto kind_of = [&](uint64_t of) { return kind(byte(of, 2) & 7, (byte(of, 2) >> 3) & 7); };
    uint16_t* intensities = slots.as<Memory>().intensities;
    const auto differs = [&](uint32_t i, uint32_t bit) {
      return byte(last, i) != byte(next, i) ? bit : 0;
    };
    const uint32_t wanted =
        differs(2, 32) | (intensities[kind_of(next)] != (next & 0xFFFF) ? 16 : 0) | differs(3, 8) |
        differs(4, 4) | differs(5, 2) | differs(6, 1) | differs(7, 1);
    const uint32_t changes = coder.template symbol<64>(slots + kChanges, wanted);

    uint64_t found = last & ~uint64_t{0xFFFF};
    const auto set = [&](uint32_t i, uint32_t value) {
      found ^= uint64_t{value ^ byte(last, i)} << (8 * i);
    };
    const auto follow = [&](uint32_t i, uint32_t models) {
      set(i, coder.template symbol<256>(slots[byte(last, i)] + models, byte(next, i)));
    };
    if ((changes & 32) != 0) follow(2, kReturns);
    const uint32_t own = kind_of(found);
    uint32_t intensity = intensities[own];
    if ((changes & 16) != 0) {
      intensity =
          Intensity::code(coder, slots + kIntensity, own < 3 ? own : 3, intensity, next & 0xFFFF);
      intensities[own] = static_cast<uint16_t>(intensity);
    }
    if ((changes & 8) != 0) follow(3, kClass);
    if ((changes & 4) != 0)
      set(4, code_byte(coder, slots + (kAngle + ((byte(found, 2) >> 6) & 1)), byte(last, 4),
                       byte(next, 4)));
    if ((changes & 2) != 0) follow(5, kUserData);
    if ((changes & 1) != 0)
      found ^=
          uint64_t{Source::code(coder, slots + kSource, 0, last >> 48, next >> 48) ^ (last >> 48)}
          << 48;
    return found | intensity;
  }
};

}  // namespace pinpoly::laz
