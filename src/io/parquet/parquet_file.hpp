#pragma once

#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>

#include <string>
#include <vector>

#include "io/table/arrow_io.hpp"
#include "io/table/table.hpp"
#include "support/warnings.hpp"

namespace pinpoly::parquet {

/// Reads some columns of one row group, batch by batch. Not thread-safe.
struct GroupReader {
  std::string name;
  std::unique_ptr<::parquet::arrow::FileReader> file;
  std::unique_ptr<arrow::RecordBatchReader> batches;

  /// Returns null at the end.
  table::Batch next();
};

/// An open Parquet file, with its coordinate columns identified. Thread-safe.
class File {
 public:
  File(const std::string& path, const ColumnChoice& choice);

  const table::Description& description() const noexcept { return description_; }
  const ::parquet::FileMetaData& metadata() const noexcept { return *metadata_; }
  int groups() const { return metadata_->num_row_groups(); }
  uint64_t rows(int group) const { return metadata_->RowGroup(group)->num_rows(); }

  /// Returns the bounds of a row group if they show that `plan` lets it go unread. They come from
  /// the statistics of the coordinates, of GeoParquet's covering columns, or of Parquet's GEOMETRY
  /// type.
  std::optional<Box> skippable(int group, const ChunkPlan& plan) const;
  /// Reads the coordinate columns, followed by any of `others` that is not among them.
  GroupReader read_points(int group, const std::vector<int>& others) const;
  GroupReader read_all(int group) const;

 private:
  std::unique_ptr<::parquet::arrow::FileReader> open_reader() const;
  GroupReader read(int group, const std::vector<int>& leaves) const;
  table::Schema marked_schema(::parquet::arrow::FileReader& reader) const;

  table::Description description_;
  std::shared_ptr<arrow::io::RandomAccessFile> input_;
  std::shared_ptr<::parquet::FileMetaData> metadata_;
  std::vector<std::vector<int>> leaves_;  ///< The leaf columns under each top-level field.
  std::vector<int> point_leaves_;
};

/// One file, or the files of a partitioned folder.
struct Dataset {
  static constexpr std::string_view kNullPartition = "__HIVE_DEFAULT_PARTITION__";

  std::string path;
  bool is_folder = false;
  std::vector<std::string> files;  ///< In the order of their paths.

  static Dataset find(const std::string& path, Warnings& warnings);
  /// Whether a folder has a Parquet file somewhere in it.
  static bool recognises(const std::string& path);
  /// The file's path within the folder.
  std::string relative(size_t file) const;
  /// The keys and values in the file's folders, as in "year=2016/month=1".
  std::vector<std::pair<std::string, std::string>> partition(size_t file) const;
};

}  // namespace pinpoly::parquet
