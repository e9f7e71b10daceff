#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include <arrow/util/base64.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <parquet/arrow/schema.h>
#include <parquet/arrow/writer.h>
#include <parquet/file_writer.h>

#include "io/parquet/foreign_schemas.hpp"
#include "io/parquet/logical_types.hpp"
#include "io/parquet/parquet_sink.hpp"
#include "io/table/geo_metadata.hpp"
#include "io/table/retyping.hpp"

namespace pinpoly::parquet {
namespace {

/// A row group is held in memory until it is whole.
constexpr int64_t kGroupRows = 1 << 18;
constexpr int64_t kGroupBytes = 128 << 20;
constexpr int64_t kGroupBytesOfWideRows = 16 << 20;

class EncodingSink final : public table::TableSink {
 public:
  EncodingSink(const table::Rows& rows, OutputFile& out)
      : TableSink(rows),
        out_(std::make_shared<table::ArrowOutput>(out)),
        most_bytes_(table::batch_rows(rows.table->description().row_bytes) < table::kBatchRows
                        ? kGroupBytesOfWideRows
                        : kGroupBytes) {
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
    // Arrow's writer lacks run ends, and dictionaries of views.
    arrow::FieldVector fields = written->fields();
    for (auto& field : fields) {
      field = field->WithType(table::mapped(field->type(), [](const table::Type& one) {
        const bool coded =
            one->id() == arrow::Type::DICTIONARY || one->id() == arrow::Type::RUN_END_ENCODED;
        return coded ? table::without_views(one) : one;
      }));
    }
    held_ = arrow::schema(fields, written->metadata());
    std::shared_ptr<::parquet::SchemaDescriptor> columns;
    out_->check(::parquet::arrow::ToParquetSchema(held_.get(), *pages, *arrays, &columns));
    const auto* origin = std::any_cast<Origin>(&rows.table->description().origin);
    const auto typed =
        origin != nullptr ? with_logical_types(*columns->schema_root(), *origin->root) : nullptr;
    if (!typed) {
      writer_ = out_->check(::parquet::arrow::FileWriter::Open(*held_, arrow::default_memory_pool(),
                                                               out_, pages, arrays));
      return;
    }
    // A stored Arrow schema overrules the logical types, so only an input that has one passes it
    // on.
    const auto keys =
        held_->metadata() ? held_->metadata()->Copy() : arrow::key_value_metadata({}, {});
    if (origin->stores_arrow_schema)
      keys->Append(
          "ARROW:schema",
          arrow::util::base64_encode(out_->check(arrow::ipc::SerializeSchema(*held_))->ToString()));
    out_->check(::parquet::arrow::FileWriter::Make(
        arrow::default_memory_pool(),
        ::parquet::ParquetFileWriter::Open(
            out_, std::static_pointer_cast<::parquet::schema::GroupNode>(typed), pages, keys),
        held_, arrays, &writer_));
  }
  ~EncodingSink() override { out_->abandon(); }

  void place(Chunk& chunk) override {
    const arrow::RecordBatch& batch = *encoded(chunk);
    if (batch.num_rows() == 0) return;
    if (group_bytes_ > most_bytes_) {
      out_->check(writer_->NewBufferedRowGroup());
      group_bytes_ = 0;
    }
    group_bytes_ +=
        arrow::util::ReferencedBufferSize(batch).ValueOr(arrow::util::TotalBufferSize(batch));
    out_->check(writer_->WriteRecordBatch(
        *table::cast_to(held_, batch.columns(), table::writing("a table"))));
  }
  void finish() override { out_->check(writer_->Close()); }

 private:
  std::shared_ptr<table::ArrowOutput> out_;
  int64_t most_bytes_;
  table::Schema held_;  ///< The types that the writer is given.
  std::unique_ptr<::parquet::arrow::FileWriter> writer_;
  int64_t group_bytes_ = 0;
};

}  // namespace

std::unique_ptr<PointSink> make_sink(const table::Rows& rows, OutputFile& out) {
  return std::make_unique<EncodingSink>(rows, out);
}

}  // namespace pinpoly::parquet
