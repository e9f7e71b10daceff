#pragma once

#include <algorithm>
#include <vector>

#include "io/csv/layout.hpp"
#include "io/points/source.hpp"

namespace pinpoly::csv {

/// Whole rows, exactly as in the file.
struct Rows final : Chunk {
  struct Row {
    uint32_t end;  ///< Offset in `text` after the row's line end.
    /// Zero for a blank line or a comment, which is no point. Set by `decode`.
    uint32_t fields;
  };

  Bytes text;
  Buffer<Row> rows;
  uint64_t first_line = 0;
  std::vector<size_t> point_rows;  ///< Scratch space for a sink: the rows that are points.

  std::string_view row(size_t i) const noexcept {
    const size_t start = i == 0 ? 0 : rows[i - 1].end;
    return text_of(text).substr(start, rows[i].end - start);
  }
  /// The line of the file on which row `i` starts. Costs a pass over the text.
  uint64_t line_of(size_t i, Dialect dialect) const noexcept {
    return first_line + std::count(text_of(text).begin(), row(i).begin(), dialect.line_end);
  }
};

/// Reads the start of a text file, and detects its dialect, header and columns.
struct FileHead {
  FileHead(InputStream stream, TextOptions options, const ColumnChoice& choice);

  TextInput input;
  TextOptions options;
  Bytes rows;  ///< The bytes already read after the header.
  Layout layout;
  Sample sample;
};

/// Reads delimited text.
///
/// Only a pass from the start can tell which line ends lie within quotes, so `claim` finds the
/// rows, at the speed of memchr. Splitting fields and parsing numbers happen in parallel.
class CsvSource final : public PointSource {
 public:
  /// A longer row almost always comes from a quote that is never closed.
  static constexpr size_t kMaxRowBytes = size_t{64} << 20;

  CsvSource(FileHead head, const ColumnChoice& choice, Warnings& warnings);

  const SourceInfo& info() const noexcept override { return info_; }
  const Layout& layout() const noexcept { return layout_; }

  /// Throws Unmergeable unless this file's rows can follow the header of `base`, the first input.
  void merge_into(const CsvSource& base, Warnings& warnings) const;
  /// Adds a line end to a last row that lacks one, as another file's rows may follow.
  void end_every_row() noexcept { ends_every_row_ = true; }

  size_t plan(ChunkPlan plan) override;
  std::unique_ptr<Chunk> make_chunk() const override { return std::make_unique<Rows>(); }
  bool claim(Chunk& chunk) override;
  void decode(Chunk& chunk, void* points) const override;
  std::vector<Field> fields() const override { return fields_; }
  size_t read_numbers(const Chunk& chunk, size_t field, double* out) const override;
  size_t read_integers(const Chunk& chunk, size_t field, ValueType type,
                       Values& out) const override;
  void read_categories(const Chunk& chunk, size_t field, Categories& out) const override;
  void read_points(const Chunk& chunk, size_t field, Point* out) const override;
  std::string place(const Chunk& chunk, size_t point) const override;

 private:
  template <class Visit>
  void for_each_cell(const Chunk& chunk, size_t column, Visit visit) const;
  size_t find_rows(Rows& chunk, bool at_end);
  void check_long_value(std::string_view row, uint64_t line, bool stray_quote) const;
  void check_long_row(const Rows& rows, size_t i, std::string_view x, std::string_view y) const;

  TextInput input_;
  Layout layout_;
  Warnings* warnings_;
  bool ragged_;
  bool ends_every_row_ = false;
  SourceInfo info_;
  std::vector<Field> fields_;
  Bytes held_;  ///< Read ahead. The bytes from `held_start_` on are in no chunk yet.
  size_t held_start_ = 0;
  uint64_t line_;
  size_t row_bytes_ = 1;  ///< The estimated mean size of a row.
  size_t most_rows_ = 1;
};

}  // namespace pinpoly::csv
