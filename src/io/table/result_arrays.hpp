#pragma once

#include <vector>

#include "io/points/column.hpp"
#include "io/points/sink.hpp"
#include "io/table/table.hpp"

namespace pinpoly::table {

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
  arrow::ArrayVector by_polygon_;  ///< A value for each polygon, then a null for unmatched points.
};

}  // namespace pinpoly::table
