// Moves the column chunks of a Parquet file into another, undecoded. All of it throws BadThrift.
#pragma once

#include "io/file/output_file.hpp"
#include "io/parquet/thrift.hpp"

namespace pinpoly::parquet {

constexpr std::string_view kMagic = "PAR1";

// The fields' numbers in parquet.thrift.
namespace file {
enum : uint8_t { kSchema = 2, kRows, kRowGroups, kKeyValues, kColumnOrders = 7, kEncryption };
}
namespace group {
enum : uint8_t { kColumns = 1, kRawBytes, kRows, kOffset = 5, kStoredBytes, kOrdinal };
}
namespace column {
/// The field after an index's offset holds its size.
enum Field : uint8_t { kPath = 1, kOffset, kMetadata, kOffsetIndex, kColumnIndex = 6 };
}  // namespace column

/// A column chunk on its way to another file. `from` must outlive it.
class MovedChunk {
 public:
  MovedChunk(const RandomInput& from, Struct own);

  /// Call first.
  void copy_pages(OutputFile& out);
  void copy_bloom_filter(OutputFile& out);
  /// The column index or the offset index, for the pages' new place. Empty if there is none.
  Bytes index(column::Field which) const;

  Struct column;  ///< Its ColumnChunk, with the offsets of all that has been copied.

 private:
  int64_t moved(int64_t offset) const { return static_cast<int64_t>(offset + shift_); }

  const RandomInput* from_;
  uint64_t shift_ = 0;  ///< Modulo 2^64, as it may be negative.
};

/// Copies the pages of a row group's chunks, and notes their place in `row_group`.
void copy_row_group(std::span<MovedChunk> chunks, size_t ordinal, Struct& row_group,
                    OutputFile& out);
/// Writes an index unless it is empty, and notes its place in its ColumnChunk.
void write_index(column::Field which, ByteView index, Struct& column, OutputFile& out);

Struct read_footer(const RandomInput& file);
void write_footer(const Struct& footer, OutputFile& out);

}  // namespace pinpoly::parquet
