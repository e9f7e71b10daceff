#include "io/table/result_arrays.hpp"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>

#include <algorithm>

#include "io/table/arrow_io.hpp"

namespace pinpoly::table {
namespace {

constexpr Checker kCheck{"the polygons' attributes"};

template <class Builder, class Values>
Array built(const Column& column, const Values& values) {
  Builder builder;
  for (size_t p = 0; p < values.size(); ++p) {
    kCheck(column.nulls[p] ? builder.AppendNull() : builder.Append(values[p]));
  }
  kCheck(builder.AppendNull());
  return kCheck(builder.Finish());
}

/// Casts through each type in turn. Returns null if a value does not fit.
Array cast(Array array, const arrow::DataTypeVector& types) {
  for (const auto& type : types) {
    if (array) array = arrow::compute::Cast(*array, type).ValueOr(nullptr);
  }
  return array;
}

Array to_array(const Column& column) {
  using enum Column::Kind;
  const auto* integers = std::get_if<Column::Integers>(&column.values);
  const auto* reals = std::get_if<Column::Reals>(&column.values);
  const auto* texts = std::get_if<Column::Texts>(&column.values);
  const Array held = integers != nullptr ? built<arrow::Int64Builder>(column, *integers)
                     : reals != nullptr  ? built<arrow::DoubleBuilder>(column, *reals)
                                         : built<arrow::StringBuilder>(column, *texts);
  const auto milliseconds = arrow::TimeUnit::MILLI;
  Array typed;
  if (column.kind == boolean) typed = cast(held, {arrow::boolean()});
  if (column.kind == int16) typed = cast(held, {arrow::int16()});
  if (column.kind == int32) typed = cast(held, {arrow::int32()});
  if (column.kind == float32) typed = cast(held, {arrow::float32()});
  if (column.kind == date) typed = cast(held, {arrow::date32()});
  if (column.kind == time && texts != nullptr) {
    Column::Texts stamps = *texts;
    for (std::string& stamp : stamps) stamp.insert(0, "1970-01-01T");
    typed = cast(built<arrow::StringBuilder>(column, stamps),
                 {arrow::timestamp(milliseconds), arrow::time32(milliseconds)});
  }
  if (column.kind == date_time) typed = cast(held, {arrow::timestamp(milliseconds)});
  if (column.kind == date_time && !typed)
    typed = cast(held, {arrow::timestamp(milliseconds, "UTC")});
  // A column that mixes times with and without a zone fits no Arrow type, and stays text.
  return typed ? typed : held;
}

}  // namespace

std::shared_ptr<arrow::DataType> arrow_type(ValueType type) {
  if (type == ValueType::boolean) return arrow::boolean();
  if (type == ValueType::real) return arrow::float64();
  if (type == ValueType::text) return arrow::utf8();
  if (type == ValueType::date) return arrow::date32();
  return type == ValueType::time ? arrow::timestamp(arrow::TimeUnit::MICRO) : arrow::int64();
}

Array to_arrow(const Values& values, size_t first, size_t count, ValueType type) {
  const auto build = [&](auto builder, auto convert) {
    kCheck(builder.Reserve(static_cast<int64_t>(count)));
    for (size_t i = first; i < first + count; ++i)
      kCheck(values.states[i] != kValid ? builder.AppendNull()
                                        : builder.Append(convert(values.data[i])));
    return Array(kCheck(builder.Finish()));
  };
  if (type == ValueType::boolean)
    return build(arrow::BooleanBuilder(), [](Datum value) { return value != 0; });
  if (type == ValueType::real) return build(arrow::DoubleBuilder(), real_of);
  if (type == ValueType::text) return build(arrow::StringBuilder(), string_of);
  if (type == ValueType::date)
    return build(arrow::Date32Builder(),
                 [](Datum time) { return static_cast<int32_t>(time / kDay); });
  return kCheck(build(arrow::Int64Builder(), std::identity())->View(arrow_type(type)));
}

const ResultArrays& ResultArrays::of(const NewColumns& columns) {
  return columns.prepared("Arrow", [&] { return ResultArrays(columns.all()); });
}

ResultArrays::ResultArrays(const std::vector<Column>& columns) {
  for (const Column& column : columns) {
    if (column.computed) computed_.push_back(*column.computed);
    fields_.push_back(arrow::field(
        column.name, column.computed ? arrow_type(*column.computed)
                                     : by_polygon_.emplace_back(to_array(column))->type()));
  }
}

arrow::ArrayVector ResultArrays::take(const Matches& matches) const {
  const std::span<const int32_t> ids = matches.ids;
  arrow::ArrayVector arrays;
  if (!by_polygon_.empty()) {
    const auto none = static_cast<int32_t>(by_polygon_.front()->length() - 1);
    std::vector<int32_t> places(ids.size());
    std::ranges::transform(ids, places.begin(), [&](int32_t id) { return id < 0 ? none : id; });
    const arrow::Int32Array indices(std::ssize(ids), arrow::Buffer::Wrap(places));
    for (const Array& values : by_polygon_) {
      arrays.push_back(kCheck(
          arrow::compute::Take(*values, indices, arrow::compute::TakeOptions::NoBoundsCheck())));
    }
  }
  for (size_t i = 0; i < computed_.size(); ++i)
    arrays.push_back(to_arrow(matches.values[i], matches.first_value, ids.size(), computed_[i]));
  return arrays;
}

}  // namespace pinpoly::table
