// Between Arrow's arrays and points.
#pragma once

#include <span>

#include "io/table/table.hpp"

namespace pinpoly::table {

bool holds_text(const arrow::DataType& type);
/// Numbers, or text that may be numbers.
bool holds_numbers(const arrow::DataType& type);
/// Text or binary, in any of Arrow's layouts.
bool holds_bytes(const arrow::DataType& type);
/// GeoArrow's point: a struct or a short list of doubles, x first.
bool is_native_point(const arrow::DataType& type);

/// Writes a point for each row, NaN where there is none. `y` is used only for two columns.
void read_positions(const Description& table, const Array& x, const Array& y, Point* out);

/// Sets the chunk's count of unusable rows. `first_row` counts from 0.
void count_unusable(std::span<const Point> points, uint64_t first_row, Chunk& chunk);

/// The heights of native points, or null if they have none.
Array native_heights(const Array& points);

/// Points as WKB, null where they are unusable. `heights` may be null.
Array to_wkb(const std::string& file, std::span<const Point> points, const Array& heights);

}  // namespace pinpoly::table
