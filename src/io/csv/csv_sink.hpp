#pragma once

#include <string>
#include <vector>

#include "io/csv/csv_source.hpp"
#include "io/file/output_file.hpp"
#include "io/points/column.hpp"

namespace pinpoly::csv {

/// Writes each row back byte for byte, with the new columns before its line end.
class CsvSink final : public PointSink {
 public:
  /// Writes the header. With `formula_guard`, text that a spreadsheet would run is defused.
  CsvSink(const CsvSource& source, const std::vector<Column>& columns, bool formula_guard,
          OutputFile& file);

  void encode(Chunk& chunk, std::span<const int32_t> ids) const override;

 private:
  std::string_view cells(int32_t polygon) const noexcept {
    const auto i = static_cast<size_t>(polygon + 1L);
    return {cells_.data() + cell_starts_[i], cell_starts_[i + 1] - cell_starts_[i]};
  }
  /// Where the new columns go in a row with more fields than the header.
  size_t end_of_named_fields(const Rows& rows, size_t i) const;

  const CsvSource* source_;
  /// The text to add for no polygon, then for each polygon, formatted once.
  std::string cells_;
  std::vector<size_t> cell_starts_{0};
};

}  // namespace pinpoly::csv
