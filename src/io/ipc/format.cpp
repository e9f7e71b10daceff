// Arrow's own formats: the stream, and the file, which is a stream with an index at its end.
#include "io/points/format.hpp"

#include <arrow/buffer.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>

#include "io/table/batch_source.hpp"
#include "io/table/retyping.hpp"
#include "io/table/table_sink.hpp"
#include "support/text.hpp"

namespace pinpoly::ipc {
namespace {

constexpr std::string_view kFileMark{"ARROW1\0\0", 8};

/// Adapts an InputStream to Arrow's interface.
class ArrowInput final : public arrow::io::InputStream {
 public:
  explicit ArrowInput(pinpoly::InputStream input) : input_(std::move(input)) {}

  /// A read came up short, so the end-of-stream marker is missing. It is optional, but usual.
  bool ran_out = false;

  // NOLINTBEGIN(readability-identifier-naming): Arrow's names
  arrow::Result<int64_t> Read(int64_t size, void* into) override {
    try {
      const auto got = static_cast<int64_t>(
          input_.read({static_cast<uint8_t*>(into), static_cast<size_t>(size)}));
      ran_out |= got < size;
      position_ += got;
      return got;
    } catch (const Error& error) {
      return arrow::Status::IOError(error.what());
    }
  }
  /// `size` comes from untrusted input, so the buffer grows only as bytes arrive.
  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::ResizableBuffer> buffer,
                          arrow::AllocateResizableBuffer(0));
    while (buffer->size() < size && !ran_out) {
      const int64_t have = buffer->size();
      const int64_t step = std::min(size - have, std::max<int64_t>(have, 64 << 20));
      ARROW_RETURN_NOT_OK(buffer->Resize(have + step));
      ARROW_ASSIGN_OR_RAISE(const int64_t got, Read(step, buffer->mutable_data() + have));
      ARROW_RETURN_NOT_OK(buffer->Resize(have + got, false));
    }
    return buffer;
  }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return position_; }
  // NOLINTEND(readability-identifier-naming)

 private:
  pinpoly::InputStream input_;
  int64_t position_ = 0;
};

/// Arrow trusts a batch's offsets and lengths unless it is asked to check them.
table::Batch validated(table::Checker check, table::Batch batch) {
  if (batch) check(batch->ValidateFull());
  return batch;
}

std::unique_ptr<table::BatchSource> open_file(const std::string& path, const ColumnChoice& choice) {
  const table::Checker check = table::reading(path);
  const auto reader = check(arrow::ipc::RecordBatchFileReader::Open(
      table::open_for_arrow(path, true), {.use_threads = false}));
  table::Description description = table::describe(path, reader->schema(), choice);
  description.fixed_dictionaries = description.valid_text = true;
  const int64_t rows = check(reader->CountRows());
  description.row_bytes = InputFile(path).size() / std::max<int64_t>(rows, table::kBatchRows);
  return std::make_unique<table::BatchSource>(description, rows, [=, next = 0]() mutable {
    const table::Checker read = table::reading(path);
    return next == reader->num_record_batches()
               ? nullptr
               : validated(read, read(reader->ReadRecordBatch(next++)));
  });
}

class IpcSink final : public table::TableSink {
 public:
  IpcSink(const table::Rows& rows, bool stream, OutputFile& out, Warnings& warnings)
      : TableSink(rows), out_(out) {
    // An IPC file allows one dictionary per column, so columns whose dictionary varies are decoded.
    arrow::FieldVector fields = schema()->fields();
    std::vector<std::string> decoded;
    for (auto& field : fields) {
      const table::Type plain = table::without_dictionaries(field->type());
      if (plain == field->type() || stream ||
          (!rows.merged && rows.table->description().fixed_dictionaries))
        continue;
      field = field->WithType(plain);
      decoded.push_back(field->name());
    }
    if (!decoded.empty()) {
      warnings.add(
          "{}: an Arrow file has one dictionary for a column, so these are written as plain "
          "values: {}\n  Write a stream, .arrows, to keep their dictionaries.",
          out.name(), listed(decoded));
    }
    const table::Schema written = arrow::schema(fields, schema()->metadata());
    write_as(written);
    auto options = arrow::ipc::IpcWriteOptions::Defaults();
    options.use_threads = false;
    writer_ = out_.check(stream ? arrow::ipc::MakeStreamWriter(&out_, written, options)
                                : arrow::ipc::MakeFileWriter(&out_, written, options));
  }

  void place(Chunk& chunk) override {
    if (encoded(chunk)->num_rows() == 0) return;
    out_.check(writer_->WriteRecordBatch(*encoded(chunk)));
  }
  void finish() override { out_.check(writer_->Close()); }

 private:
  table::ArrowOutput out_;

  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

bool has_signature(std::string_view start) noexcept {
  return start.starts_with(kFileMark) || start.starts_with("\xFF\xFF\xFF\xFF");
}

std::shared_ptr<table::BatchSource> open(ReadRequest& request) {
  InputStream input = std::move(request.stream).value();
  const ColumnChoice& choice = request.options->columns;
  const std::string name = input.name();
  const table::Checker check = table::reading(name);
  const bool is_file = input.start().starts_with(kFileMark);
  if (is_file && request.path != "-" && input.size() && !input.compressed())
    return open_file(name, choice);
  if (!has_signature(input.start())) throw Error("{}: it is not Arrow IPC", name);

  const auto stream = std::make_shared<ArrowInput>(std::move(input));
  if (is_file) check(stream->Read(kFileMark.size()));
  const auto reader =
      check(arrow::ipc::RecordBatchStreamReader::Open(stream, {.use_threads = false}));
  return std::make_unique<table::BatchSource>(
      table::describe(name, reader->schema(), choice), std::nullopt,
      [=, warnings = request.warnings] {
        const table::Checker read = table::reading(name);
        const table::Batch batch = read(reader->Next());
        if (stream->ran_out) {
          warnings->add(
              "{}: the stream lacks the mark that ends it, so rows may be missing\n  Check that "
              "its writer finished.",
              name);
        }
        return validated(read, batch);
      });
}

std::unique_ptr<PointSink> write_table(const table::Rows& rows, const WriteRequest& request) {
  const bool stream = request.output.path == "-" || request.output.typed_name.ends_with(".arrows");
  return std::make_unique<IpcSink>(rows, stream, *request.file, request.warnings);
}

}  // namespace

extern const Format kFormat{
    .extensions = {{".arrow", "arrow"}, {".arrows", "arrows"}, {".feather"}, {".ipc"}},
    .usual_extension = ".arrows",
    .has_signature = has_signature,
    .open = [](ReadRequest& request) { return table::as_source(open(request)); },
    .describe = [](ReadRequest& request) { return table_facts("Arrow IPC", *open(request)); },
    .write_table = write_table};

}  // namespace pinpoly::ipc
