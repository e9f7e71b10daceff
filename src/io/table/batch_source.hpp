#pragma once

#include <functional>

#include "io/points/format.hpp"
#include "io/table/table.hpp"

namespace pinpoly::table {

/// A source of points for any format that can be read as record batches, one after the other.
class BatchSource final : public PointSource, public Table {
 public:
  /// Returns null at the end.
  using Next = std::function<Batch()>;
  /// The number and the bounds of some skipped rows.
  struct Skipped {
    uint64_t rows;
    Box bounds;
  };
  /// Called before each `Next`. Skips the next rows, if their bounds and the plan allow it.
  using Skip = std::function<std::optional<Skipped>(const ChunkPlan&)>;

  BatchSource(Description description, std::optional<uint64_t> rows, Next next, Skip skip = {});

  const SourceInfo& info() const noexcept override { return info_; }
  size_t plan(ChunkPlan plan) override;
  std::unique_ptr<Chunk> make_chunk() const override;
  bool claim(Chunk& chunk) override;
  void decode(Chunk& chunk, void* points) const override;
  std::vector<Field> fields() const override;
  size_t read_numbers(const Chunk& chunk, size_t field, double* out) const override;
  size_t read_integers(const Chunk& chunk, size_t field, ValueType type,
                       Values& out) const override;
  void read_categories(const Chunk& chunk, size_t field, Categories& out) const override;
  void read_points(const Chunk& chunk, size_t field, Point* out) const override;
  std::string place(const Chunk& chunk, size_t point) const override;

  const Description& description() const noexcept override { return description_; }
  Batch batch(Chunk& chunk) const override;

 private:
  Description description_;
  SourceInfo info_;
  Next next_;
  Skip skip_;
  ChunkPlan plan_;
  Batch rest_;
  uint64_t rows_read_ = 0;
};

inline OpenSource as_source(const std::shared_ptr<BatchSource>& rows,
                            std::vector<std::string> files = {}) {
  return {.source = rows, .table = rows, .files = std::move(files)};
}

/// The lines that `pinpoly info` prints for a table.
std::string table_facts(std::string_view format, const BatchSource& source);
/// Those of its lines that say where the points are. `coords` is null if that is not certain.
std::string points_facts(const CoordColumns* coords, const std::vector<std::string>& names,
                         const std::string& crs);

}  // namespace pinpoly::table
