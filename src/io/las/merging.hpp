// Checks and adjusts one file's records so that they can be written under another file's header.
#pragma once

#include <array>

#include "io/las/las_file.hpp"

namespace pinpoly::las {

/// What to add to the stored integers X, Y and Z.
using Shift = std::array<int64_t, 3>;

/// Returns the shift from the offsets of `file` to those of `base`, the first input. Throws
/// Unmergeable if the records differ in any other way. The caller checks the CRS.
Shift merging_shift(const LasFile& file, const LasFile& base, Warnings& warnings);

/// Applies the shift, and returns whether it is non-zero. Throws if a coordinate overflows.
bool shift_records(std::span<uint8_t> records, size_t size, const Shift& shift,
                   const LasFile& file);

}  // namespace pinpoly::las
