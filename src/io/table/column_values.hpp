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

/// The columns, and then any heights of the geometries.
std::vector<Field> fields_of(const Description& table);

/// The column that holds a field: its own, or the geometries.
int column_of(const Description& table, size_t field);

/// `column` has the rows of `column_of(table, field)`. Returns how many are text but no number.
size_t read_numbers(const Description& table, size_t field, const Array& column, double* out);

/// Appends to `out.codes`.
void read_categories(const Description& table, size_t field, const Array& column, Categories& out);

}  // namespace pinpoly::table
