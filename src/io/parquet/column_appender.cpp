#include "io/parquet/column_appender.hpp"

#include <algorithm>

namespace pinpoly::parquet {
namespace {

constexpr std::string_view kMagic = "PAR1";

// The fields' numbers in parquet.thrift.
namespace file {
enum : uint8_t { kSchema = 2, kRowGroups = 4, kKeyValues = 5, kColumnOrders = 7, kEncryption = 8 };
}
namespace element {
enum : uint8_t { kChildren = 5 };
}
namespace group {
enum : uint8_t { kColumns = 1, kRawBytes = 2, kOffset = 5, kStoredBytes = 6, kOrdinal = 7 };
}
namespace column {
enum : uint8_t {
  kPath = 1,
  kOffset,
  kMetadata,
  kOffsetIndex,
  kOffsetIndexBytes,
  kColumnIndex,
  kColumnIndexBytes
};
}
namespace pages {
enum : uint8_t {
  kStoredBytes = 7,
  kData = 9,
  kIndex = 10,
  kDictionary = 11,
  kBloom = 14,
  kBloomBytes = 15
};
}

/// A column chunk being copied: its ColumnChunk and ColumnMetaData, and how far its pages move.
struct Move {
  const RandomInput* from;
  Struct column;
  Struct pages;
  uint64_t shift = 0;  ///< Modulo 2^64, as it may be negative.

  int64_t moved(int64_t offset) const { return static_cast<int64_t>(offset + shift); }
};

int64_t end_of(const OutputFile& out) { return static_cast<int64_t>(out.size()); }

void copy_pages(Move& move, OutputFile& out) {
  if (!move.column.text(column::kPath).empty()) throw BadThrift("a column lies in another file");
  // Some writers give an absent dictionary page the offset 0.
  int64_t start = move.pages.integer(pages::kData);
  for (const int id : {pages::kDictionary, pages::kIndex}) {
    if (move.pages.integer(id) > 0) start = std::min(start, move.pages.integer(id));
  }
  move.shift = out.size() - start;
  out.append(*move.from, start, move.pages.integer(pages::kStoredBytes));
  for (const int id : {pages::kData, pages::kDictionary, pages::kIndex}) {
    if (move.pages.integer(id) > 0) move.pages.replace(id, move.moved(move.pages.integer(id)));
  }
  if (const int64_t offset = move.column.integer(column::kOffset); offset > 0)
    move.column.replace(column::kOffset, move.moved(offset));
}

void copy_bloom_filter(Move& move, OutputFile& out) {
  const uint64_t offset = move.pages.integer(pages::kBloom);
  if (offset == 0) return;
  uint64_t size = move.pages.integer(pages::kBloomBytes);
  if (size == 0) {  // Older files leave the size to the filter's own header.
    const Bytes head = move.from->read(offset, std::min<uint64_t>(256, move.from->size() - offset));
    ByteView rest = head;
    size = Struct::take(rest).integer(1);
    size += head.size() - rest.size();
  }
  move.pages.replace(pages::kBloom, end_of(out));
  out.append(*move.from, offset, size);
}

void copy_column_index(Move& move, OutputFile& out) {
  const uint64_t offset = move.column.integer(column::kColumnIndex);
  if (offset == 0) return;
  move.column.replace(column::kColumnIndex, end_of(out));
  out.append(*move.from, offset, move.column.integer(column::kColumnIndexBytes));
}

void rewrite_offset_index(Move& move, OutputFile& out) {
  const uint64_t offset = move.column.integer(column::kOffsetIndex);
  if (offset == 0) return;
  Struct index =
      Struct::parse(move.from->read(offset, move.column.integer(column::kOffsetIndexBytes)));
  std::vector<Struct> locations = index.children(1);
  for (Struct& location : locations) location.replace(1, move.moved(location.integer(1)));
  index.set(1, locations);
  const Bytes bytes = index.bytes();
  move.column.replace(column::kOffsetIndex, end_of(out));
  move.column.replace(column::kOffsetIndexBytes, std::ssize(bytes));
  out.append(bytes);
}

Struct read_footer(const RandomInput& file) {
  const Bytes tail = file.read(file.size() - 8, 8);
  const auto size = load<uint32_t>(tail.data());
  return Struct::parse(file.read(file.size() - 8 - size, size));
}

}  // namespace

ColumnAppender::ColumnAppender(const RandomInput& input, const RandomInput& addition,
                               OutputFile& out)
    : input_(&input),
      out_(&out),
      footer_(read_footer(input)),
      old_groups_(footer_.children(file::kRowGroups)) {
  if (footer_.has(file::kEncryption)) throw BadThrift("it is encrypted");
  const Struct added = read_footer(addition);
  // The schema is a tree, written root first.
  std::vector<Struct> schema = footer_.children(file::kSchema);
  const std::vector<Struct> more = added.children(file::kSchema);
  if (schema.empty()) throw BadThrift("it has no schema");
  schema[0].replace(element::kChildren,
                    schema[0].integer(element::kChildren) + more[0].integer(element::kChildren));
  schema.insert(schema.end(), more.begin() + 1, more.end());
  footer_.set(file::kSchema, schema);
  if (footer_.has(file::kColumnOrders)) {
    std::vector<Struct> orders = footer_.children(file::kColumnOrders);
    std::ranges::copy(added.children(file::kColumnOrders), std::back_inserter(orders));
    footer_.set(file::kColumnOrders, orders);
  }
  out.append(bytes_of(kMagic));
}

void ColumnAppender::add(size_t number, const RandomInput& addition) {
  Struct& both = new_groups_.emplace_back(std::move(old_groups_.at(number)));
  const Struct added = read_footer(addition).children(file::kRowGroups).at(0);
  std::vector<Move> moves;
  for (const Struct& c : both.children(group::kColumns))
    moves.push_back({input_, c, c.child(column::kMetadata)});
  for (const Struct& c : added.children(group::kColumns))
    moves.push_back({&addition, c, c.child(column::kMetadata)});

  const int64_t start = end_of(*out_);
  for (Move& move : moves) copy_pages(move, *out_);
  both.replace(group::kOffset, start);
  both.replace(group::kStoredBytes, end_of(*out_) - start);
  both.replace(group::kRawBytes, both.integer(group::kRawBytes) + added.integer(group::kRawBytes));
  both.replace(group::kOrdinal, static_cast<int16_t>(new_groups_.size() - 1));
  // Keep a row group's indexes of one kind together, as readers fetch them in one request.
  for (const auto copy : {copy_bloom_filter, copy_column_index, rewrite_offset_index}) {
    for (Move& move : moves) copy(move, *out_);
  }
  std::vector<Struct> columns;
  for (Move& move : moves)
    columns.emplace_back(std::move(move.column)).set(column::kMetadata, move.pages);
  both.set(group::kColumns, columns);
}

void ColumnAppender::finish(const arrow::FieldVector& added) {
  std::vector<Struct> pairs = footer_.children(file::kKeyValues);
  for (Struct& pair : pairs) {
    const std::string key = pair.text(1);
    if (std::ranges::count(kSchemaKeys, key) > 0)
      pair.set(2, with_fields(key, pair.text(2), added));
  }
  if (!pairs.empty()) footer_.set(file::kKeyValues, pairs);
  footer_.set(file::kRowGroups, new_groups_);
  Bytes bytes = footer_.bytes();
  append(bytes, static_cast<uint32_t>(bytes.size()));
  append_bytes(bytes, bytes_of(kMagic));
  out_->append(bytes);
}

}  // namespace pinpoly::parquet
