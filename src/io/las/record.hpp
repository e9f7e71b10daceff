// Reads and edits the fields of one raw LAS record. Host and device.
#pragma once

#include <algorithm>
#include <array>
#include <optional>

#include "expr/editor.hpp"
#include "geometry/point.hpp"
#include "io/laz/coder/team.hpp"
#include "io/laz/point_format.hpp"

namespace pinpoly::las {

/// In the order of the extra bytes' type codes, which count from 1.
enum class Stored : uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

constexpr size_t size_of(Stored type) {
  return type == Stored::f32 ? 4 : size_t{1} << std::min(static_cast<int>(type) / 2, 3);
}

/// Where a number lies in a record, and how it is stored.
struct StoredNumber {
  Stored stored = Stored::u8;
  size_t offset = 0;
  int shift = 0;  ///< These two select the bits of a field that is part of a byte.
  int bits = 8;
  std::optional<AxisScale> scaling;
  std::optional<double> no_data;  ///< As stored. It reads as NaN.

  /// Reads `count` values that lie `stride` bytes apart. `first` points at the first value.
  PINPOLY_INLINE void read(const uint8_t* first, size_t stride, size_t count,
                           double* out) const noexcept {
    const auto read_as = [&, self = *this](auto type) {
      for (size_t i = 0; i < count; ++i) {
        auto value = laz::read<decltype(type)>(first + i * stride);
        if constexpr (std::is_same_v<decltype(type), uint8_t>)
          value = (value >> self.shift) & ((1 << self.bits) - 1);
        out[i] = static_cast<double>(value);
      }
    };
    switch (stored) {
      case Stored::u8:
        read_as(uint8_t{});
        break;
      case Stored::i8:
        read_as(int8_t{});
        break;
      case Stored::u16:
        read_as(uint16_t{});
        break;
      case Stored::i16:
        read_as(int16_t{});
        break;
      case Stored::u32:
        read_as(uint32_t{});
        break;
      case Stored::i32:
        read_as(int32_t{});
        break;
      case Stored::u64:
        read_as(uint64_t{});
        break;
      case Stored::i64:
        read_as(int64_t{});
        break;
      case Stored::f32:
        read_as(float{});
        break;
      case Stored::f64:
        read_as(double{});
        break;
    }
    for (size_t i = 0; no_data && i < count; ++i)
      out[i] = out[i] == *no_data ? std::numeric_limits<double>::quiet_NaN() : out[i];
    if (!scaling) return;
    const AxisScale axis = *scaling;
    for (size_t i = 0; i < count; ++i) out[i] = out[i] * axis.scale + axis.offset;
  }

  PINPOLY_INLINE double in(const uint8_t* record) const noexcept {
    double value = 0;
    read(record + offset, 0, 1, &value);
    return value;
  }
};

/// How many classes and flags an edit has changed.
struct EditCounts {
  uint32_t classes = 0;
  uint32_t flags = 0;
};

/// Gives a point the class and the flags of its polygon. `labels` points at byte 14 of a record,
/// or at a laz::Labels.
PINPOLY_INLINE void edit_labels(const expr::Editor& editor, int32_t polygon, bool extended,
                                uint8_t* labels, EditCounts& changed) noexcept {
  // In formats 0 to 5 one byte has five bits of class, and then three flags.
  const uint8_t old_class = extended ? labels[2] : labels[1] & 31;
  const uint8_t old_flags = extended ? labels[1] : labels[1] >> 5;
  const uint8_t new_class = editor.new_class(old_class, polygon);
  const uint8_t new_flags = editor.new_flags(old_flags, polygon);
  changed.classes += new_class != old_class ? 1 : 0;
  changed.flags += new_flags != old_flags ? 1 : 0;
  labels[1] = extended ? new_flags : static_cast<uint8_t>(new_flags << 5 | new_class);
  if (extended) labels[2] = new_class;
}

/// The byte ranges of each record that a reader wants. Packed, they are one array for each range.
struct Columns {
  struct Range {
    uint16_t offset;
    uint16_t size;
  };

  std::array<Range, 16> ranges{};
  uint32_t count = 0;
  uint32_t bytes = 0;  ///< The sum of the ranges' sizes.
};

}  // namespace pinpoly::las
