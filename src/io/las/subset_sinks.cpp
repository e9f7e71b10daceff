#include "io/las/subset_sinks.hpp"

#include "io/las/merging.hpp"
#include "io/las/recoded.hpp"
#include "support/threads.hpp"

namespace pinpoly::las {
namespace {

using Block = SubsetWriter::Block;

class SubsetSink final : public PointSink, public RecodingSink {
 public:
  SubsetSink(const LasSource& source, Container container, std::optional<RecordEditor> editor,
             OutputFile& out)
      : editor_(std::move(editor)),
        format_(source, container, editor_ ? &*editor_ : nullptr),
        writer_(format_, out) {}

  void encode(Chunk& chunk, const Matches& matches) const override {
    auto& from = static_cast<Records&>(chunk);
    Block kept{.node = from.number};
    const size_t size = format_.changes().layout.size;
    if (editor_) {
      editor_->rebuild(from.records, matches, kept.records);
    } else if (matches.ids.size() == chunk.points) {
      kept.records = std::move(from.records);
      if (format_.changes().scheme && from.usual_coding) kept.stored = std::move(from.stored);
    } else {
      kept.records.resize(matches.points.size() * size);
      for (size_t i = 0; i < matches.points.size(); ++i)
        std::memcpy(&kept.records[i * size], &from.records[matches.points[i] * size], size);
    }
    if (shift_records(kept.records, size, from.shift, *from.file)) kept.stored.clear();
    chunk.encoded.emplace<std::vector<Block>>().push_back(std::move(kept));
  }

  bool can_adopt() const noexcept override { return !editor_ && format_.changes().scheme; }
  bool keeps_nodes() const noexcept override { return format_.changes().octree != nullptr; }

  void adopt(Records& chunk, Recoded recoded) const override {
    auto& blocks = chunk.encoded.emplace<std::vector<Block>>();
    for (Recoded::Piece& piece : recoded.pieces) {
      piece.block.node = chunk.number;
      if (piece.is_the_chunk) chunk.read_stored(piece.block.stored);
      blocks.push_back(std::move(piece.block));
    }
  }

  void place(Chunk& chunk) override {
    std::vector<Block>& ready = blocks_of(chunk);
    for (Block& block : std::exchange(ready, {})) writer_.add(std::move(block), ready);
  }

  void write(Chunk& chunk) const override {
    for (Block& block : blocks_of(chunk)) writer_.write(block);
  }

  void finish() override { writer_.finish(); }

 private:
  static std::vector<Block>& blocks_of(Chunk& chunk) {
    return std::any_cast<std::vector<Block>&>(chunk.encoded);
  }

  std::optional<RecordEditor> editor_;
  SubsetFormat format_;
  mutable SubsetWriter writer_;
};

/// For COPC each record is held with its node's number after it.
class RecordStore final : public ByteRowStore {
 public:
  RecordStore(const LasSource& source, Container container, Create create)
      : format_(source, container),
        size_(source.file().layout.size),
        by_node_(container == Container::copc),
        create_(std::move(create)) {}

  void write(size_t output, const Pieces& pieces) const override {
    create_(output, [&](OutputFile& out) {
      SubsetWriter writer(format_, out);
      std::vector<Block> ready;
      // One large output should still keep every core busy.
      const auto write_ready = [&] {
        parallel_for_each(ready, [&](Block& block) { writer.write(block); });
        ready.clear();
      };
      Block node;
      for (Bytes piece; pieces(piece);) {
        if (by_node_) {
          add_by_node(piece, node, writer, ready);
        } else {
          writer.add({.records = std::exchange(piece, {})}, ready);
        }
        if (ready.size() >= thread_count()) write_ready();
      }
      writer.add(std::move(node), ready);
      write_ready();
      writer.finish();
    });
  }

 private:
  void copy_row(const Chunk& chunk, size_t point, Bytes& out) const override {
    const auto& from = static_cast<const Records&>(chunk);
    append_bytes(out, ByteView(from.records).subspan(point * size_, size_));
    shift_records(std::span(out).last(size_), size_, from.shift, *from.file);
    if (by_node_) append(out, static_cast<uint32_t>(from.number));
  }

  void add_by_node(ByteView piece, Block& node, SubsetWriter& writer,
                   std::vector<Block>& ready) const {
    for (size_t at = 0; at < piece.size(); at += size_ + sizeof(uint32_t)) {
      const auto number = load<uint32_t>(&piece[at + size_]);
      if (number != node.node) writer.add(std::exchange(node, {.node = number}), ready);
      append_bytes(node.records, piece.subspan(at, size_));
    }
  }

  SubsetFormat format_;
  size_t size_;
  bool by_node_;
  Create create_;
};

}  // namespace

std::unique_ptr<PointSink> make_subset_sink(const LasSource& source, Container container,
                                            std::optional<RecordEditor> editor, OutputFile& out) {
  return std::make_unique<SubsetSink>(source, container, std::move(editor), out);
}

std::unique_ptr<RowStore> make_row_store(const LasSource& source, Container container,
                                         RowStore::Create create) {
  return std::make_unique<RecordStore>(source, container, std::move(create));
}

}  // namespace pinpoly::las
