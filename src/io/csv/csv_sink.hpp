#pragma once

#include <string>
#include <vector>

#include "io/csv/csv_source.hpp"
#include "io/points/column.hpp"
#include "io/points/sink.hpp"

namespace pinpoly::csv {

struct OutputOptions {
  /// Defuse text that a spreadsheet would run.
  bool formula_guard = true;
  Compression compression = Compression::none;
};

/// Writes each row back byte for byte, with the new columns before its line end.
class CsvSink final : public ByteSink {
 public:
  /// Writes the header.
  CsvSink(const CsvSource& source, const std::vector<Column>& columns, OutputOptions options,
          OutputFile& file);

  std::optional<size_t> chunk_size() const noexcept override;
  size_t longest_record(Chunk& chunk) const override;
  void encode(Chunk& chunk, const Matches& matches) const override;

 private:
  std::string_view cells(int32_t polygon) const noexcept {
    const auto i = static_cast<size_t>(polygon + 1L);
    return {cells_.data() + cell_starts_[i], cell_starts_[i + 1] - cell_starts_[i]};
  }
  /// A separator and the value, as the file would write it.
  std::string cell(std::string text, bool is_text) const;
  void add_row(std::string_view row, size_t fields, int32_t polygon, Bytes& out) const;
  /// Gives text the file's encoding and compression.
  void pack(Bytes& text) const;

  const CsvSource* source_;
  const Layout* layout_;
  OutputOptions options_;
  /// The text to add for no polygon, then for each polygon, formatted once.
  std::string cells_;
  std::vector<size_t> cell_starts_{0};
  size_t longest_cells_ = 0;
  std::string empty_cell_;
  /// The new cells count on a guess of UTF-8 that later rows may prove wrong.
  bool checks_encoding_ = false;
};

}  // namespace pinpoly::csv
