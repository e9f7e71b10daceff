#include "io/parquet/group_joiner.hpp"

namespace pinpoly::parquet {

void GroupJoiner::add(const RandomInput& part) {
  const Struct footer = read_footer(part);
  if (!footer_) {
    footer_ = footer;
    out_->append(bytes_of(kMagic));
  }
  for (Struct& row_group : footer.children(file::kRowGroups)) {
    std::vector<MovedChunk> chunks;
    for (Struct& own : row_group.children(group::kColumns))
      chunks.emplace_back(part, std::move(own));
    copy_row_group(chunks, groups_.size(), row_group, *out_);
    row_group.set(group::kColumns, std::vector<Struct>());
    groups_.push_back(std::move(row_group));
    std::vector<Kept>& kept = chunks_.emplace_back();
    for (const MovedChunk& chunk : chunks)
      kept.push_back({chunk.column.bytes(), chunk.index(column::kColumnIndex),
                      chunk.index(column::kOffsetIndex)});
  }
}

void GroupJoiner::finish() {
  for (std::vector<Kept>& kept : chunks_) {
    for (Kept& chunk : kept) {
      Struct own = Struct::parse(chunk.column);
      write_index(column::kColumnIndex, chunk.column_index, own, *out_);
      chunk.column = own.bytes();
    }
  }
  int64_t rows = 0;
  for (size_t i = 0; i < groups_.size(); ++i) {
    std::vector<Struct> columns;
    for (const Kept& chunk : std::exchange(chunks_[i], {}))
      write_index(column::kOffsetIndex, chunk.offset_index,
                  columns.emplace_back(Struct::parse(chunk.column)), *out_);
    groups_[i].set(group::kColumns, columns);
    rows += groups_[i].integer(group::kRows);
  }
  Struct& footer = footer_.value();
  footer.replace(file::kRows, rows);
  footer.set(file::kRowGroups, groups_);
  write_footer(footer, *out_);
}

}  // namespace pinpoly::parquet
