#pragma once

#include <functional>

#include "io/table/table.hpp"

namespace pinpoly::table {

/// The most rows in a chunk of any table.
constexpr int64_t kBatchRows = 65'536;

/// A source of points for any format that can be read as record batches, one after the other.
class BatchSource final : public PointSource, public Table {
 public:
  /// Returns null at the end.
  using Next = std::function<Batch()>;

  BatchSource(Description description, std::optional<uint64_t> rows, Next next);

  const SourceInfo& info() const noexcept override { return info_; }
  size_t plan(ChunkPlan /*plan*/) override { return kBatchRows; }
  std::unique_ptr<Chunk> make_chunk() const override;
  bool claim(Chunk& chunk) override;
  void decode(Chunk& chunk, void* points) const override;

  const Description& description() const noexcept override { return description_; }
  Batch batch(Chunk& chunk) const override;

 private:
  Description description_;
  SourceInfo info_;
  Next next_;
  Batch rest_;
  uint64_t rows_read_ = 0;
};

}  // namespace pinpoly::table
