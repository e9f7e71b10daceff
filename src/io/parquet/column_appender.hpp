#pragma once

#include <vector>

#include "io/file/output_file.hpp"
#include "io/parquet/foreign_schemas.hpp"
#include "io/parquet/thrift.hpp"

namespace pinpoly::parquet {

/// Copies a Parquet file and appends columns to each row group, without decoding any. Column
/// chunks, page indexes and Bloom filters are copied, and their offsets updated. All methods throw
/// BadThrift.
class ColumnAppender {
 public:
  /// `input` and `out` must outlive this. `addition` is a file with the new columns, and no rows.
  ColumnAppender(const RandomInput& input, const RandomInput& addition, OutputFile& out);

  /// Writes one of the input's row groups. `addition` is a file with one group of as many rows.
  /// Groups that are never added are left out, so they must be empty.
  void add(size_t group, const RandomInput& addition);
  /// Writes the footer. `added` are the new columns, for the schemas that `kSchemaKeys` lists.
  void finish(const arrow::FieldVector& added);

 private:
  const RandomInput* input_;
  OutputFile* out_;
  Struct footer_;
  std::vector<Struct> old_groups_;
  std::vector<Struct> new_groups_;
};

}  // namespace pinpoly::parquet
