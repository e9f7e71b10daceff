#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "io/ipc/ipc.hpp"

namespace pinpoly::ipc {
namespace {

class IpcSink final : public table::TableSink {
 public:
  IpcSink(const table::Rows& rows, bool stream, OutputFile& out)
      : TableSink(rows), out_(out), check_(table::writing(out.name())) {
    // An IPC file allows one dictionary per column, so columns whose dictionary varies are decoded.
    arrow::FieldVector fields = schema()->fields();
    for (auto& field : fields) {
      const auto* coded = dynamic_cast<const arrow::DictionaryType*>(field->type().get());
      if (coded != nullptr && !stream &&
          (rows.merged || !rows.table->description().fixed_dictionaries))
        field = field->WithType(coded->value_type());
    }
    written_ = arrow::schema(fields, schema()->metadata());
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    writer_ = out_.check(stream ? arrow::ipc::MakeStreamWriter(&out_, written_, options)
                                : arrow::ipc::MakeFileWriter(&out_, written_, options));
  }

  void place(Chunk& chunk) override {
    if (encoded(chunk)->num_rows() == 0) return;
    out_.check(
        writer_->WriteRecordBatch(*table::cast_to(written_, encoded(chunk)->columns(), check_)));
  }
  void finish() override { out_.check(writer_->Close()); }

 private:
  table::ArrowOutput out_;
  table::Checker check_;
  table::Schema written_;
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<PointSink> make_sink(const table::Rows& rows, bool stream, OutputFile& out) {
  return std::make_unique<IpcSink>(rows, stream, out);
}

}  // namespace pinpoly::ipc
