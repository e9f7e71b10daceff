#include "io/csv/subset_sinks.hpp"

#include "io/csv/csv_sink.hpp"

namespace pinpoly::csv {
namespace {

void write_head(const Layout& layout, Compression compression, OutputFile& out) {
  Bytes head;
  append_bytes(head, bytes_of(layout.above + layout.header));
  pack(head, layout.encoding, compression);
  out.append(head);
}

class SubsetSink final : public ByteSink {
 public:
  SubsetSink(const Layout& layout, Compression compression, OutputFile& out)
      : ByteSink(out), encoding_(layout.encoding), compression_(compression) {
    write_head(layout, compression, out);
  }

  std::optional<size_t> chunk_size() const noexcept override {
    return fixed_chunk_size(compression_);
  }

  void encode(Chunk& chunk, const Matches& matches) const override {
    const auto& rows = static_cast<const Rows&>(chunk);
    chunk.output.clear();
    auto next = matches.points.begin();
    uint32_t point = 0;
    for (size_t i = 0; i < rows.rows.size(); ++i) {
      const bool is_point = rows.rows[i].fields != 0;
      const bool kept = is_point && next != matches.points.end() && *next == point;
      if (kept || !is_point) append_bytes(chunk.output, bytes_of(rows.row(i)));
      next += kept ? 1 : 0;
      point += is_point ? 1 : 0;
    }
    if (!chunk.output.empty()) pack(chunk.output, encoding_, compression_);
  }

 private:
  Encoding encoding_;
  Compression compression_;
};

class TextStore final : public ByteRowStore {
 public:
  TextStore(Layout layout, Compression compression, Create create)
      : layout_(std::move(layout)), compression_(compression), create_(std::move(create)) {}

  std::any pick(Chunk& chunk, std::span<const uint32_t> points) const override {
    auto& rows = static_cast<Rows&>(chunk);
    rows.point_rows.clear();
    for (size_t i = 0; i < rows.rows.size(); ++i) {
      if (rows.rows[i].fields != 0) rows.point_rows.push_back(i);
    }
    return ByteRowStore::pick(chunk, points);
  }

  void write(size_t output, const Pieces& pieces) const override {
    create_(output, [&](OutputFile& out) {
      write_head(layout_, compression_, out);
      Bytes text;
      const auto write_first = [&](size_t size) {
        Bytes block(text.begin(), text.begin() + static_cast<ptrdiff_t>(size));
        text.erase(text.begin(), text.begin() + static_cast<ptrdiff_t>(size));
        pack(block, layout_.encoding, compression_);
        out.append(block);
      };
      for (Bytes piece; pieces(piece);) {
        append_bytes(text, piece);
        for (size_t end = block_end(text); end != 0; end = block_end(text)) write_first(end);
      }
      if (!text.empty()) write_first(text.size());
    });
  }

 private:
  /// Blocks are compressed apart, so the text alone must decide where they end.
  size_t block_end(ByteView text) const noexcept {
    return text_of(text).find(layout_.dialect.line_end, size_t{1} << 20) + 1;
  }

  void copy_row(const Chunk& chunk, size_t point, Bytes& out) const override {
    const auto& rows = static_cast<const Rows&>(chunk);
    append_bytes(out, bytes_of(rows.row(rows.point_rows[point])));
  }

  Layout layout_;
  Compression compression_;
  Create create_;
};

}  // namespace

std::unique_ptr<PointSink> make_subset_sink(const CsvSource& source, Compression compression,
                                            OutputFile& out) {
  return std::make_unique<SubsetSink>(source.layout(), compression, out);
}

std::unique_ptr<RowStore> make_row_store(const CsvSource& source, Compression compression,
                                         RowStore::Create create) {
  return std::make_unique<TextStore>(source.layout(), compression, std::move(create));
}

}  // namespace pinpoly::csv
