// Reads and writes one number within a binary record. Host and device.
#pragma once

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include "geometry/point.hpp"
#include "io/points/value.hpp"

namespace pinpoly {

/// In the order of the type codes of LAS's extra bytes, which count from 1.
enum class Stored : uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

constexpr size_t size_of(Stored type) {
  return type == Stored::f32 ? 4 : size_t{1} << std::min(static_cast<int>(type) / 2, 3);
}

/// Calls `visit` with a zero of the C++ type.
template <class Visit>
PINPOLY_INLINE auto visit_type(Stored type, Visit visit) {
  switch (type) {
    case Stored::u8:
      return visit(uint8_t{});
    case Stored::i8:
      return visit(int8_t{});
    case Stored::u16:
      return visit(uint16_t{});
    case Stored::i16:
      return visit(int16_t{});
    case Stored::u32:
      return visit(uint32_t{});
    case Stored::i32:
      return visit(int32_t{});
    case Stored::u64:
      return visit(uint64_t{});
    case Stored::i64:
      return visit(int64_t{});
    case Stored::f32:
      return visit(float{});
    default:
      return visit(double{});
  }
}

/// Where a number lies in a record, and how it is stored. Its *raw* form is its own bytes, or bits,
/// in the low end of a 64-bit word.
struct StoredNumber {
  Stored stored = Stored::u8;
  size_t offset = 0;
  int shift = 0;  ///< These two select the bits of a field that is part of a byte.
  int bits = 8;
  std::optional<AxisScale> scaling;
  std::optional<double> no_data;  ///< As stored. It reads as null.

  constexpr bool is_whole() const noexcept { return stored < Stored::f32 && !scaling; }
  /// The range of a stored integer, as far as it fits a Datum.
  constexpr int64_t highest() const noexcept {
    const int width = stored == Stored::u8 ? bits : 8 * static_cast<int>(size_of(stored));
    return INT64_MAX >> std::max(63 - width + static_cast<int>(stored) % 2, 0);
  }
  constexpr int64_t lowest() const noexcept {
    return static_cast<int>(stored) % 2 == 0 ? 0 : -highest() - 1;
  }

  /// Reads `count` values that lie `stride` bytes apart, with NaN for no data. `first` points at
  /// the first value.
  PINPOLY_INLINE void read(const uint8_t* first, size_t stride, size_t count,
                           double* out) const noexcept {
    read_plain(first, stride, count, out);
    for (size_t i = 0; no_data && i < count; ++i)
      out[i] = out[i] == *no_data ? std::numeric_limits<double>::quiet_NaN() : out[i];
    if (!scaling) return;
    const AxisScale axis = *scaling;
    for (size_t i = 0; i < count; ++i) out[i] = out[i] * axis.scale + axis.offset;
  }

  /// The same for a number that `is_whole`, exactly.
  PINPOLY_INLINE void read(const uint8_t* first, size_t stride, size_t count, Datum* out,
                           uint8_t* states) const noexcept {
    read_plain(first, stride, count, out);
    for (size_t i = 0; i < count; ++i) states[i] = kValid;
    for (size_t i = 0; stored == Stored::u64 && i < count; ++i)
      states[i] = out[i] < 0 ? kOverflow : kValid;
    for (size_t i = 0; no_data && i < count; ++i) {
      const double value = stored == Stored::u64
                               ? static_cast<double>(static_cast<uint64_t>(out[i]))
                               : static_cast<double>(out[i]);
      if (value == *no_data) states[i] = kNull;
    }
  }

  /// Reads one value as an integer or a real, and returns its state.
  PINPOLY_INLINE uint8_t read(const uint8_t* at, ValueType type, Datum& out) const noexcept {
    uint8_t state = kValid;
    double real = 0;
    if (type != ValueType::real) return read(at, 0, 1, &out, &state), state;
    read(at, 0, 1, &real);
    out = datum_of(real);
    return real == real ? kValid : kNull;
  }

  PINPOLY_INLINE double in(const uint8_t* record) const noexcept {
    double value = 0;
    read(record + offset, 0, 1, &value);
    return value;
  }

  /// Gives a value its raw form, or returns false if the field cannot hold it. A scaled field
  /// rounds to its nearest step. Any other integer field takes only whole numbers.
  PINPOLY_INLINE bool encode(Datum datum, uint8_t state, ValueType type,
                             uint64_t& raw) const noexcept {
    if (state != kValid && (state != kNull || !no_data)) return false;
    if (state == kValid && type != ValueType::real && is_whole()) {
      raw = static_cast<uint64_t>(datum);
      return datum >= lowest() && datum <= highest();
    }
    double real = type == ValueType::real ? real_of(datum) : static_cast<double>(datum);
    if (scaling) real = (real - scaling->offset) / scaling->scale;
    if (scaling && stored < Stored::f32) real = std::round(real);
    if (state == kNull && no_data) real = *no_data;
    if (stored == Stored::f64) return raw = static_cast<uint64_t>(datum_of(real)), true;
    if (stored == Stored::f32) {
      if (std::abs(real) > FLT_MAX) return false;
      const auto narrow = static_cast<float>(real);
      raw = 0;
      memcpy(&raw, &narrow, sizeof narrow);
      return true;
    }
    if (!(real >= -0x1p63 && real < 0x1p63) || real != std::floor(real)) return false;
    const auto whole = static_cast<int64_t>(real);
    raw = static_cast<uint64_t>(whole);
    return whole >= lowest() && whole <= highest();
  }

  /// The value that a raw form reads back as. Returns its state.
  PINPOLY_INLINE uint8_t decode(uint64_t raw, ValueType type, Datum& out) const noexcept {
    raw <<= shift;
    return read(reinterpret_cast<const uint8_t*>(&raw), type, out);
  }

  /// `at` points at the value. The other bits of its byte stay as they are.
  PINPOLY_INLINE void write(uint8_t* at, uint64_t raw) const noexcept {
    if (stored == Stored::u8) {
      *at = static_cast<uint8_t>((*at & ~(((1 << bits) - 1) << shift)) | raw << shift);
      return;
    }
    for (size_t i = 0; i < size_of(stored); ++i) at[i] = static_cast<uint8_t>(raw >> (8 * i));
  }

 private:
  template <class Out>
  PINPOLY_INLINE void read_plain(const uint8_t* first, size_t stride, size_t count,
                                 Out* out) const noexcept {
    visit_type(stored, [=, down = shift, mask = (1 << bits) - 1](auto value) {
      if constexpr (std::is_integral_v<decltype(value)> || std::is_floating_point_v<Out>) {
        for (size_t i = 0; i < count; ++i) {
          memcpy(&value, first + i * stride, sizeof value);
          if constexpr (std::is_same_v<decltype(value), uint8_t>) value = (value >> down) & mask;
          out[i] = static_cast<Out>(+value);
        }
      }
    });
  }
};

/// A new value for one field of one point of a chunk.
struct Edit {
  uint32_t point;
  uint64_t raw;
};

/// The edits of one field. A later edit of a point replaces an earlier one.
using Edits = std::vector<Edit>;

}  // namespace pinpoly
