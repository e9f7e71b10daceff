#include "io/parquet/column_appender.hpp"

#include <algorithm>

#include "io/parquet/column_chunks.hpp"

namespace pinpoly::parquet {
namespace {

namespace element {
enum : uint8_t { kChildren = 5 };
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
  std::vector<MovedChunk> chunks;
  for (Struct& own : both.children(group::kColumns)) chunks.emplace_back(*input_, std::move(own));
  for (Struct& own : added.children(group::kColumns)) chunks.emplace_back(addition, std::move(own));
  copy_row_group(chunks, new_groups_.size() - 1, both, *out_);
  both.replace(group::kRawBytes, both.integer(group::kRawBytes) + added.integer(group::kRawBytes));
  // Keep a row group's indexes of one kind together, as readers fetch them in one request.
  for (MovedChunk& chunk : chunks) chunk.copy_bloom_filter(*out_);
  for (const column::Field which : {column::kColumnIndex, column::kOffsetIndex}) {
    for (MovedChunk& chunk : chunks) write_index(which, chunk.index(which), chunk.column, *out_);
  }
  std::vector<Struct> columns(chunks.size());
  std::ranges::transform(chunks, columns.begin(), &MovedChunk::column);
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
  write_footer(footer_, *out_);
}

}  // namespace pinpoly::parquet
