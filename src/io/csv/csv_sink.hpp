#pragma once

#include <string>
#include <vector>

#include "io/csv/csv_source.hpp"
#include "io/points/column.hpp"
#include "io/points/row_store.hpp"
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
  CsvSink(const CsvSource& source, const NewColumns& columns, OutputOptions options,
          OutputFile& file);

  std::optional<size_t> chunk_size() const noexcept override;
  size_t longest_record(Chunk& chunk) const override;
  void encode(Chunk& chunk, const Matches& matches) const override;

 private:
  /// The text to add for no polygon, then for each polygon.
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
  /// A separator and the value, as the file would write it.
  std::string cell(std::string text, bool is_text) const;
  void add_row(std::string_view row, size_t fields, std::string_view added, Bytes& out) const;

  const CsvSource* source_;
  const Layout* layout_;
  OutputOptions options_;
  std::string empty_cell_;
  const Cells* cells_;
  /// The new cells count on a guess of UTF-8 that later rows may prove wrong.
  bool checks_encoding_ = false;
};

/// Writes the points that `Matches::points` lists, and any blank lines and comments.
std::unique_ptr<PointSink> make_subset_sink(const CsvSource& source, Compression compression,
                                            OutputFile& out);

std::unique_ptr<RowStore> make_row_store(const CsvSource& source, Compression compression,
                                         RowStore::Create create);

}  // namespace pinpoly::csv
