// What it takes for one file's records to stand under another's header.
#pragma once

#include <array>

#include "io/las/las_file.hpp"

namespace pinpoly::las {

/// Whole steps to add to X, Y and Z.
using Shift = std::array<int64_t, 3>;

/// Throws, with the reason, unless a shift is all that it takes. The CRS is the caller's to check.
Shift merging_shift(const LasFile& file, const LasFile& base, Warnings& warnings);

/// Returns whether anything moved. Throws if a coordinate no longer fits.
bool shift_records(std::span<uint8_t> records, size_t size, const Shift& shift,
                   const LasFile& file);

}  // namespace pinpoly::las
