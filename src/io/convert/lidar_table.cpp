#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include "io/convert/convert.hpp"
#include "support/text.hpp"

namespace pinpoly::convert {
namespace {

using las::Dimension;

std::shared_ptr<arrow::DataType> type_of(las::Stored stored) {
  const std::array types{arrow::uint8(),   arrow::int8(),   arrow::uint16(), arrow::int16(),
                         arrow::uint32(),  arrow::int32(),  arrow::uint64(), arrow::int64(),
                         arrow::float32(), arrow::float64()};
  return types[static_cast<size_t>(stored)];
}

class LidarTable final : public table::Table {
 public:
  explicit LidarTable(const las::LasSource& source)
      : record_size_(source.file().layout.size), dimensions_(dimensions_of(source.file())) {
    arrow::FieldVector fields;
    for (const Dimension& d : dimensions_)
      fields.push_back(
          arrow::field(d.name, d.scaling ? arrow::float64() : type_of(d.stored), false));
    description_ = {.name = source.info().name,
                    .schema = arrow::schema(fields),
                    .reading = {.x = 0, .y = 1},
                    .crs = source.info().crs,
                    .z = 2};
  }

  const table::Description& description() const noexcept override { return description_; }

  table::Batch batch(Chunk& chunk) const override {
    arrow::ArrayVector columns;
    for (const Dimension& dimension : dimensions_)
      columns.push_back(column(dimension, static_cast<las::Records&>(chunk)));
    return arrow::RecordBatch::Make(description_.schema, static_cast<int64_t>(chunk.points),
                                    columns);
  }

 private:
  table::Array column(const Dimension& dimension, const las::Records& chunk) const {
    const table::Task task = table::reading(description_.name);
    const auto count = static_cast<int64_t>(chunk.points);
    const size_t size = size_of(dimension.stored);
    const std::shared_ptr<arrow::Buffer> values = task(arrow::AllocateBuffer(count * size));
    uint8_t* out = values->mutable_data();
    for (int64_t i = 0; i < count; ++i, out += size) {
      std::memcpy(out, &chunk.records[i * record_size_ + dimension.offset], size);
      *out = (*out >> dimension.shift) & ((1 << dimension.bits) - 1);
    }
    table::Array stored = arrow::MakeArray(
        arrow::ArrayData::Make(type_of(dimension.stored), count, {nullptr, values}, 0));
    if (!dimension.scaling) return stored;
    const auto plain = task(
        arrow::compute::Cast(*stored, arrow::float64(), arrow::compute::CastOptions::Unsafe()));
    for (double& value : std::span(plain->data()->GetMutableValues<double>(1), count)) {
      value = value * dimension.scaling->scale + dimension.scaling->offset;
    }
    return plain;
  }

  size_t record_size_;
  std::vector<Dimension> dimensions_;
  table::Description description_;
};

}  // namespace

std::unique_ptr<table::Table> lidar_as_table(const las::LasSource& source, Warnings& warnings) {
  std::vector<std::string> lost;
  for (const las::Vlr& vlr : source.file().vlrs) {
    if (!vlr.describes_storage()) lost.push_back(fmt::format("{}/{}", vlr.user(), vlr.id()));
  }
  if (!lost.empty())
    warnings.add("{}: a table has no place for VLRs, so these are left out: {}", source.info().name,
                 listed(lost, 5));
  return std::make_unique<LidarTable>(source);
}

}  // namespace pinpoly::convert
