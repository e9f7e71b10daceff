#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace pinpoly::laz {

/// The byte offsets of a LAS point format's fields. Zero means that the format lacks the field.
struct PointFormat {
  static constexpr uint8_t kLast = 10;
  static constexpr size_t kWaveBytes = 29;

  uint8_t number;
  uint8_t size;  ///< Without extra bytes.
  uint8_t time;
  uint8_t colour;
  uint8_t infrared;
  uint8_t wave;

  /// Formats 6 to 10 have a whole byte for the class, and compress each field in its own layer.
  constexpr bool extended() const noexcept { return number >= 6; }
  constexpr int max_class() const noexcept { return extended() ? 255 : 31; }
  /// Whether this format can store every field of `other`.
  constexpr bool holds(const PointFormat& other) const noexcept {
    return (extended() || !other.extended()) && (time != 0 || other.time == 0) &&
           (colour != 0 || other.colour == 0) && (infrared != 0 || other.infrared == 0) &&
           (wave != 0 || other.wave == 0);
  }
};

constexpr std::array<PointFormat, PointFormat::kLast + 1> kPointFormats{{
    {0, 20, 0, 0, 0, 0},
    {1, 28, 20, 0, 0, 0},
    {2, 26, 0, 20, 0, 0},
    {3, 34, 20, 28, 0, 0},
    {4, 57, 20, 0, 0, 28},
    {5, 63, 20, 28, 0, 34},
    {6, 30, 22, 0, 0, 0},
    {7, 36, 22, 30, 0, 0},
    {8, 38, 22, 30, 36, 0},
    {9, 59, 22, 0, 0, 30},
    {10, 67, 22, 30, 36, 38},
}};

struct RecordLayout {
  PointFormat format = kPointFormats[0];
  size_t size = 20;

  constexpr size_t extra_bytes() const noexcept { return size - format.size; }

  // The head of a layered chunk: see layers.hpp.
  constexpr size_t layers() const noexcept {
    constexpr size_t kInEveryFormat = 9;
    return kInEveryFormat + (format.colour != 0 ? 1 : 0) + (format.infrared != 0 ? 1 : 0) +
           (format.wave != 0 ? 1 : 0) + extra_bytes();
  }
  constexpr size_t layer_size_offset(size_t layer) const noexcept {
    return size + sizeof(uint32_t) * (1 + layer);
  }
  constexpr size_t layered_head_size() const noexcept { return layer_size_offset(layers()); }
};

/// Replaces the size of a layer whose bytes are omitted, in a chunk that never reaches a file.
constexpr uint32_t kLeftOut = UINT32_MAX;

/// Bytes 14 to 16 of a record in formats 6 to 10: all that the class and flag layers depend on.
struct Labels {
  static constexpr size_t kOffset = 14;

  uint8_t returns;  ///< The return's number, then the number of returns, 4 bits each.
  uint8_t flags;    ///< Four class flags, two bits of channel, scan direction, edge of flight line.
  uint8_t classification;

  constexpr uint8_t channel() const noexcept { return (flags >> 4) & 3; }
  friend bool operator==(const Labels&, const Labels&) = default;
};

}  // namespace pinpoly::laz
