#pragma once

#include <vector>

#include "io/points/column.hpp"
#include "io/points/sink.hpp"
#include "io/table/table.hpp"

namespace pinpoly::table {

std::shared_ptr<arrow::DataType> arrow_type(ValueType type);
/// `count` of the values, from `first` on.
Array to_arrow(const Values& values, size_t first, size_t count, ValueType type);

/// The new columns as Arrow arrays, in the types of the polygons' attributes.
class ResultArrays {
 public:
  static const ResultArrays& of(const NewColumns& columns);

  const arrow::FieldVector& fields() const noexcept { return fields_; }
  /// Returns each column's value for each record, or null where it is unmatched. Thread-safe.
  arrow::ArrayVector take(const Matches& matches) const;

 private:
  explicit ResultArrays(const std::vector<Column>& columns);

  arrow::FieldVector fields_;
  std::vector<ValueType> computed_;
  arrow::ArrayVector by_polygon_;  ///< A value for each polygon, then a null for unmatched points.
};

}  // namespace pinpoly::table
