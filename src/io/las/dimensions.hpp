#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/las/las_file.hpp"

namespace pinpoly::las {

/// In the order of the extra bytes' type codes, which count from 1.
enum class Stored : uint8_t { u8, i8, u16, i16, u32, i32, u64, i64, f32, f64 };

constexpr size_t size_of(Stored type) {
  return type == Stored::f32 ? 4 : size_t{1} << std::min(static_cast<int>(type) / 2, 3);
}

/// Where a value lies in a record.
struct Dimension {
  std::string name;
  Stored stored;
  size_t offset;
  /// For a part of a byte.
  int shift = 0;
  int bits = 8;
  std::optional<AxisScale> scaling;
  std::optional<double> no_data;  ///< As stored.

  /// Reads `count` values, `stride` bytes apart from `first` on. No data gives NaN.
  void read(const uint8_t* first, size_t stride, size_t count, double* out) const noexcept;
};

/// All of a record's values, x, y and z first. The names are laspy's.
std::vector<Dimension> dimensions_of(const LasFile& file);

}  // namespace pinpoly::las
