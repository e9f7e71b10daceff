#pragma once

#include <span>
#include <vector>

#include "io/points/column.hpp"
#include "io/table/table.hpp"

namespace pinpoly::table {

/// The new columns, in the types that the polygons' attributes have.
class ResultArrays {
 public:
  explicit ResultArrays(const std::vector<Column>& columns);

  const arrow::FieldVector& fields() const noexcept { return fields_; }
  /// A value for each id, and null for -1. Thread-safe.
  arrow::ArrayVector take(std::span<const int32_t> ids) const;

 private:
  arrow::FieldVector fields_;
  arrow::ArrayVector by_polygon_;  ///< Null for no polygon comes last.
};

}  // namespace pinpoly::table
