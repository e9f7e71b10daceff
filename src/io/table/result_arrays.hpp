#pragma once

#include <span>
#include <vector>

#include "io/points/column.hpp"
#include "io/points/sink.hpp"
#include "io/table/table.hpp"

namespace pinpoly::table {

/// The new columns, in the types that the polygons' attributes have.
class ResultArrays {
 public:
  static const ResultArrays& of(const NewColumns& columns);

  const arrow::FieldVector& fields() const noexcept { return fields_; }
  /// A value for each record, and null where it is unmatched. Thread-safe.
  arrow::ArrayVector take(const Matches& matches) const;

 private:
  explicit ResultArrays(const std::vector<Column>& columns);

  arrow::FieldVector fields_;
  arrow::ArrayVector by_polygon_;  ///< Null for no polygon comes last.
};

}  // namespace pinpoly::table
