#pragma once

#include "io/parquet/column_chunks.hpp"

namespace pinpoly::parquet {

/// Joins Parquet files of one schema into the file that one writer would have made of their row
/// groups. So the groups can be encoded on several threads.
class GroupJoiner {
 public:
  /// `out` must outlive this.
  explicit GroupJoiner(OutputFile& out) noexcept : out_(&out) {}

  /// Copies the part's row groups. The first part also gives the schema and the metadata.
  void add(const RandomInput& part);
  /// Writes the page indexes and the footer. Requires at least one part.
  void finish();

 private:
  /// What is kept of a column chunk until the end, all as bytes, which take least memory.
  struct Kept {
    Bytes column;
    Bytes column_index;
    Bytes offset_index;
  };

  OutputFile* out_;
  std::optional<Struct> footer_;
  std::vector<Struct> groups_;
  std::vector<std::vector<Kept>> chunks_;  ///< Of each group.
};

}  // namespace pinpoly::parquet
