#include "io/parquet/column_chunks.hpp"

#include <algorithm>

namespace pinpoly::parquet {
namespace {

// The fields of a ColumnMetaData.
namespace metadata {
enum : uint8_t { kStoredBytes = 7, kData = 9, kIndex, kDictionary, kBloom = 14, kBloomBytes };
}

int64_t end_of(const OutputFile& out) { return static_cast<int64_t>(out.size()); }

}  // namespace

MovedChunk::MovedChunk(const RandomInput& from, Struct own) : column(std::move(own)), from_(&from) {
  if (!column.text(column::kPath).empty()) throw BadThrift("a column lies in another file");
}

void MovedChunk::copy_pages(OutputFile& out) {
  Struct pages = column.child(column::kMetadata);
  // Some writers give an absent dictionary page the offset 0.
  int64_t start = pages.integer(metadata::kData);
  for (const int id : {metadata::kDictionary, metadata::kIndex}) {
    if (pages.integer(id) > 0) start = std::min(start, pages.integer(id));
  }
  shift_ = out.size() - start;
  out.append(*from_, start, pages.integer(metadata::kStoredBytes));
  for (const int id : {metadata::kData, metadata::kDictionary, metadata::kIndex}) {
    if (pages.integer(id) > 0) pages.replace(id, moved(pages.integer(id)));
  }
  column.set(column::kMetadata, pages);
  if (const int64_t offset = column.integer(column::kOffset); offset > 0)
    column.replace(column::kOffset, moved(offset));
}

void MovedChunk::copy_bloom_filter(OutputFile& out) {
  Struct pages = column.child(column::kMetadata);
  const uint64_t offset = pages.integer(metadata::kBloom);
  if (offset == 0) return;
  uint64_t size = pages.integer(metadata::kBloomBytes);
  if (size == 0) {  // Older files leave the size to the filter's own header.
    const Bytes head = from_->read(offset, std::min<uint64_t>(256, from_->size() - offset));
    ByteView rest = head;
    size = Struct::take(rest).integer(1);
    size += head.size() - rest.size();
  }
  pages.replace(metadata::kBloom, end_of(out));
  column.set(column::kMetadata, pages);
  out.append(*from_, offset, size);
}

Bytes MovedChunk::index(column::Field which) const {
  const uint64_t offset = column.integer(which);
  if (offset == 0) return {};
  Bytes stored = from_->read(offset, column.integer(which + 1));
  if (which == column::kColumnIndex) return stored;
  Struct offsets = Struct::parse(stored);
  std::vector<Struct> locations = offsets.children(1);
  for (Struct& location : locations) location.replace(1, moved(location.integer(1)));
  offsets.set(1, locations);
  return offsets.bytes();
}

void copy_row_group(std::span<MovedChunk> chunks, size_t ordinal, Struct& row_group,
                    OutputFile& out) {
  const int64_t start = end_of(out);
  for (MovedChunk& chunk : chunks) chunk.copy_pages(out);
  row_group.replace(group::kOffset, start);
  row_group.replace(group::kStoredBytes, end_of(out) - start);
  row_group.replace(group::kOrdinal, static_cast<int16_t>(ordinal));
}

void write_index(column::Field which, ByteView index, Struct& column, OutputFile& out) {
  if (index.empty()) return;
  column.replace(which, end_of(out));
  column.replace(which + 1, std::ssize(index));
  out.append(index);
}

Struct read_footer(const RandomInput& file) {
  const Bytes tail = file.read(file.size() - 8, 8);
  const auto size = load<uint32_t>(tail.data());
  return Struct::parse(file.read(file.size() - 8 - size, size));
}

void write_footer(const Struct& footer, OutputFile& out) {
  Bytes bytes = footer.bytes();
  append(bytes, static_cast<uint32_t>(bytes.size()));
  append_bytes(bytes, bytes_of(kMagic));
  out.append(bytes);
}

}  // namespace pinpoly::parquet
