#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/writer.h>

#include "io/parquet/foreign_schemas.hpp"
#include "io/parquet/parquet_sink.hpp"
#include "io/table/geo_metadata.hpp"

namespace pinpoly::parquet {
namespace {

/// A row group is held in memory until it is whole.
constexpr int64_t kGroupRows = 1 << 18;
constexpr int64_t kGroupBytes = 128 << 20;

class EncodingSink final : public table::TableSink {
 public:
  EncodingSink(const table::Rows& rows, OutputFile& out)
      : TableSink(rows), out_(std::make_shared<table::ArrowOutput>(out)) {
    table::Schema written = table::with_geo_key(schema(), geometry_column());
    if (written->metadata()) {
      const auto keys = written->metadata()->Copy();
      const arrow::FieldVector added(
          written->fields().begin() + rows.table->description().schema->num_fields(),
          written->fields().end());
      for (const char* key : kSchemaKeys) {
        if (const auto value = keys->Get(key); value.ok())
          out_->check(keys->Set(key, with_fields(key, *value, added)));
      }
      written = written->WithMetadata(keys);
    }
    const auto pages = ::parquet::WriterProperties::Builder()
                           .compression(arrow::Compression::SNAPPY)
                           ->max_row_group_length(kGroupRows)
                           ->build();
    const auto arrays = ::parquet::ArrowWriterProperties::Builder().store_schema()->build();
    writer_ = out_->check(::parquet::arrow::FileWriter::Open(*written, arrow::default_memory_pool(),
                                                             out_, pages, arrays));
  }
  ~EncodingSink() override { out_->abandon(); }

  void place(Chunk& chunk) override {
    const arrow::RecordBatch& batch = *encoded(chunk);
    if (batch.num_rows() == 0) return;
    if (group_bytes_ > kGroupBytes) {
      out_->check(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    group_bytes_ +=
        arrow::util::ReferencedBufferSize(batch).ValueOr(arrow::util::TotalBufferSize(batch));
    out_->check(writer_->WriteRecordBatch(batch));
  }
  void finish() override { out_->check(writer_->Close()); }

 private:
  std::shared_ptr<table::ArrowOutput> out_;
  std::unique_ptr<::parquet::arrow::FileWriter> writer_;
  int64_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<PointSink> make_sink(const table::Rows& rows, OutputFile& out) {
  return std::make_unique<EncodingSink>(rows, out);
}

}  // namespace pinpoly::parquet
