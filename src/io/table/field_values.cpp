#include "io/table/field_values.hpp"

#include <arrow/array.h>
#include <arrow/compute/cast.h>

#include <algorithm>

#include "io/points/parse.hpp"
#include "io/table/checked.hpp"
#include "io/table/positions.hpp"

namespace pinpoly::table {
namespace {

Field::Type type_of(const arrow::DataType& type) {
  if (holds_text(type) || arrow::is_temporal(type.id())) return Field::Type::text;
  return holds_numbers(type) || type.id() == arrow::Type::BOOL ? Field::Type::number
                                                               : Field::Type::other;
}

template <class Target>
std::shared_ptr<Target> cast(const Description& table, const Array& column) {
  return std::static_pointer_cast<Target>(reading(table.name)(
      arrow::compute::Cast(*column, arrow::TypeTraits<typename Target::TypeClass>::type_singleton(),
                           arrow::compute::CastOptions::Unsafe())));
}

bool is_geometry_height(const Description& table, size_t field) {
  return std::cmp_equal(field, table.schema->num_fields());
}

void read_heights(const Description& table, const Array& points, double* out) {
  std::fill_n(out, points->length(), kNan);
  if (is_native_point(*points->type())) {
    if (const Array heights = native_heights(points)) read_numbers(table, 0, heights, out);
    return;
  }
  const bool text = holds_text(*points->type());
  const auto values = cast<arrow::BinaryArray>(table, points);
  for (int64_t i = 0; i < values->length(); ++i) {
    text ? parse_geometry_text(values->GetView(i), out + i)
         : parse_wkb(bytes_of(values->GetView(i)), out + i);
  }
}

}  // namespace

std::vector<Field> fields_of(const Description& table) {
  std::vector<Field> fields;
  for (const auto& field : table.schema->fields())
    fields.push_back({field->name(), type_of(*field->type())});
  if (table.reading.content == Content::geometries) add_geometry_heights(fields);
  return fields;
}

int column_of(const Description& table, size_t field) {
  return static_cast<int>(is_geometry_height(table, field) ? table.reading.x : field);
}

size_t read_numbers(const Description& table, size_t field, const Array& column, double* out) {
  const int64_t count = column->length();
  size_t faults = 0;
  if (is_geometry_height(table, field)) {
    read_heights(table, column, out);
  } else if (type_of(*column->type()) == Field::Type::text ||
             arrow::is_decimal(column->type_id())) {
    const auto texts = cast<arrow::StringArray>(table, column);
    for (int64_t i = 0; i < count; ++i)
      out[i] = texts->IsNull(i) ? kNan : number_or_missing(texts->GetView(i), false, faults);
  } else {
    std::copy_n(cast<arrow::DoubleArray>(table, column)->raw_values(), count, out);
  }
  for (int64_t i = 0; column->null_count() > 0 && i < count; ++i) {
    if (column->IsNull(i)) out[i] = kNan;
  }
  return faults;
}

void read_categories(const Description& table, size_t field, const Array& column, Categories& out) {
  if (is_geometry_height(table, field) || arrow::is_floating(column->type_id())) {
    std::vector<double> numbers(column->length());
    read_numbers(table, field, column, numbers.data());
    for (const double number : numbers) out.codes.push_back(out.code(number));
    return;
  }
  const auto texts = cast<arrow::StringArray>(table, column);
  for (int64_t i = 0; i < texts->length(); ++i)
    out.codes.push_back(texts->IsNull(i) ? Categories::kMissing : out.code(texts->GetView(i)));
}

}  // namespace pinpoly::table
