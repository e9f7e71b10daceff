// PointSource's fields, for the sources that hold Arrow arrays.
#pragma once

#include "io/table/table.hpp"

namespace pinpoly::table {

/// The columns, and then any heights of the geometries.
std::vector<Field> fields_of(const Description& table);

/// The column that holds a field: its own, or the geometries.
int column_of(const Description& table, size_t field);

/// `column` has the rows of `column_of(table, field)`. Returns how many are text but no number.
size_t read_numbers(const Description& table, size_t field, const Array& column, double* out);

/// Appends to `out.codes`.
void read_categories(const Description& table, size_t field, const Array& column, Categories& out);

}  // namespace pinpoly::table
