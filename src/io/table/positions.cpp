#include "io/table/positions.hpp"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/compute/cast.h>
#include <arrow/type.h>

#include "io/points/parse.hpp"
#include "io/table/checked.hpp"

namespace pinpoly::table {
namespace {

/// The type of the values, behind any dictionary.
arrow::Type::type value_id(const arrow::DataType& type) {
  const auto* coded = dynamic_cast<const arrow::DictionaryType*>(&type);
  return coded != nullptr ? coded->value_type()->id() : type.id();
}

template <class Target>
std::shared_ptr<Target> cast(Task task, const Array& array,
                             const std::shared_ptr<arrow::DataType>& type) {
  return std::static_pointer_cast<Target>(
      task(arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Unsafe())));
}

void read_axis(Task task, const Array& column, double Point::* axis, Point* out) {
  const int64_t count = column->length();
  // Through text, a decimal becomes the nearest double.
  if (holds_text(*column->type()) || arrow::is_decimal(column->type_id())) {
    const auto texts = cast<arrow::StringArray>(task, column, arrow::utf8());
    for (int64_t i = 0; i < count; ++i) out[i].*axis = parse_number(texts->GetView(i), false);
  } else {
    const auto numbers = cast<arrow::DoubleArray>(task, column, arrow::float64());
    const double* values = numbers->raw_values();
    for (int64_t i = 0; i < count; ++i) out[i].*axis = values[i];
  }
  if (column->null_count() == 0) return;
  for (int64_t i = 0; i < count; ++i) {
    if (column->IsNull(i)) out[i].*axis = kNan;
  }
}

/// Coordinate `axis` of native points, whatever their layout.
Array native_axis(const Array& points, int axis) {
  if (points->type_id() == arrow::Type::STRUCT)
    return static_cast<const arrow::StructArray&>(*points).field(axis);
  const auto& lists = static_cast<const arrow::FixedSizeListArray&>(*points);
  const auto& values = static_cast<const arrow::DoubleArray&>(*lists.values());
  std::vector<double> picked(lists.length());
  for (int64_t i = 0; i < lists.length(); ++i) {
    const int64_t at = lists.value_offset(i) + axis;
    picked[i] = values.IsNull(at) ? kNan : values.Value(at);
  }
  return std::make_shared<arrow::DoubleArray>(lists.length(),
                                              arrow::Buffer::FromVector(std::move(picked)));
}

}  // namespace

bool holds_text(const arrow::DataType& type) {
  const arrow::Type::type id = value_id(type);
  return arrow::is_string(id) || id == arrow::Type::STRING_VIEW;
}

bool holds_numbers(const arrow::DataType& type) {
  const arrow::Type::type id = value_id(type);
  return arrow::is_numeric(id) || arrow::is_decimal(id) || holds_text(type);
}

bool holds_bytes(const arrow::DataType& type) {
  const arrow::Type::type id = value_id(type);
  return arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
}

bool is_native_point(const arrow::DataType& type) {
  const auto is_double = [&](int i) { return type.field(i)->type()->id() == arrow::Type::DOUBLE; };
  if (type.id() == arrow::Type::FIXED_SIZE_LIST) {
    return is_double(0) && static_cast<const arrow::FixedSizeListType&>(type).list_size() >= 2;
  }
  return type.id() == arrow::Type::STRUCT && type.num_fields() >= 2 && is_double(0) &&
         is_double(1) && type.field(0)->name() == "x" && type.field(1)->name() == "y";
}

void read_positions(const Description& table, const Array& x, const Array& y, Point* out) {
  const Task task = reading(table.name);
  const Reading& how = table.reading;
  const bool native = is_native_point(*x->type());
  if (how.content == Content::numbers || native) {
    read_axis(task, native ? native_axis(x, 0) : x, &Point::x, out);
    read_axis(task, native ? native_axis(x, 1) : y, &Point::y, out);
  } else {
    const bool text = holds_text(*x->type());
    const auto values = cast<arrow::BinaryArray>(task, x, arrow::binary());
    for (int64_t i = 0; i < x->length(); ++i) {
      const std::string_view value = values->GetView(i);
      if (how.content == Content::pairs) {
        out[i] = parse_pair(value);
        if (how.order != PairOrder::lon_lat) std::swap(out[i].x, out[i].y);
      } else {
        out[i] = text ? parse_geometry_text(value) : parse_wkb(bytes_of(value));
      }
    }
  }
  const bool nulls = x->null_count() > 0;
  for (int64_t i = 0; i < x->length(); ++i) {
    if (!usable(out[i]) || (nulls && x->IsNull(i))) out[i] = kNoPoint;
  }
}

void count_unusable(std::span<const Point> points, uint64_t first_row, Chunk& chunk) {
  chunk.unusable = 0;
  for (size_t i = 0; i < points.size(); ++i) {
    if (std::isnan(points[i].x) && chunk.unusable++ == 0)
      chunk.first_unusable_line = first_row + i + 1;
  }
}

Array native_heights(const Array& points) {
  const arrow::DataType& type = *points->type();
  const bool heights = type.id() == arrow::Type::STRUCT
                           ? type.num_fields() > 2 && type.field(2)->name() == "z"
                           : static_cast<const arrow::FixedSizeListType&>(type).list_size() > 2 &&
                                 type.field(0)->name() != "xym";
  return heights ? native_axis(points, 2) : nullptr;
}

Array to_wkb(const std::string& file, std::span<const Point> points, const Array& heights) {
  constexpr uint32_t kPoint = 1;
  constexpr uint32_t kPointZ = 1001;
  const Task task = reading(file);
  std::vector<Point> z(heights ? points.size() : 0);
  if (heights) read_axis(task, heights, &Point::x, z.data());
  arrow::BinaryBuilder builder;
  Bytes wkb;
  for (size_t i = 0; i < points.size(); ++i) {
    wkb.assign(1, 1);  // Little-endian.
    append(wkb, heights ? kPointZ : kPoint);
    append(wkb, points[i]);
    if (heights) append(wkb, z[i].x);
    task(usable(points[i]) ? builder.Append(text_of(wkb)) : builder.AppendNull());
  }
  return task(builder.Finish());
}

}  // namespace pinpoly::table
