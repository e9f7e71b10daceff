#pragma once

#include <string>
#include <vector>

#include "io/csv/csv_source.hpp"
#include "io/points/column.hpp"
#include "io/points/row_store.hpp"
#include "io/points/sink.hpp"

namespace pinpoly::csv {

struct OutputOptions {
  /// Escape text that a spreadsheet would run as a formula.
  bool formula_guard = true;
  Compression compression = Compression::none;
};

/// Writes each row back byte for byte, with the new columns before its line end.
class CsvSink final : public ByteSink {
 public:
  /// Writes the header.
  CsvSink(const CsvSource& source, const NewColumns& columns, OutputOptions options,
          OutputFile& file);

  std::optional<size_t> chunk_size() const noexcept override;
  size_t longest_record(Chunk& chunk) const override;
  void encode(Chunk& chunk, const Matches& matches) const override;

 private:
  /// The formatted cells to append to a row: first for an unmatched point, then for each polygon.
  struct Cells {
    std::string text;
    std::vector<size_t> starts{0};
    size_t longest = 0;
    bool ascii = true;

    std::string_view of(int32_t polygon) const noexcept {
      const auto i = static_cast<size_t>(polygon + 1L);
      return {text.data() + starts[i], starts[i + 1] - starts[i]};
    }
  };

  Cells format(const std::vector<Column>& columns) const;
  /// A separator and then the value, in the input's dialect and encoding.
  std::string cell(std::string text, bool is_text) const;
  void add_row(std::string_view row, size_t fields, std::string_view added, Bytes& out) const;

  const CsvSource* source_;
  const Layout* layout_;
  OutputOptions options_;
  std::string empty_cell_;
  const Cells* cells_;
  std::vector<ValueType> computed_;
  /// The new cells are UTF-8 only by a guess, so each chunk must be checked to be UTF-8 too.
  bool checks_encoding_ = false;
};

/// Writes the rows that `Matches::points` lists unchanged, with any blank lines and comments.
std::unique_ptr<PointSink> make_subset_sink(const CsvSource& source, Compression compression,
                                            OutputFile& out);

/// Spreads unchanged rows over many files, each under the source's header.
std::unique_ptr<RowStore> make_row_store(const CsvSource& source, Compression compression,
                                         RowStore::Create create);

}  // namespace pinpoly::csv
