#include <arrow/io/memory.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/writer.h>

#include "io/parquet/column_appender.hpp"
#include "io/parquet/parquet_sink.hpp"

namespace pinpoly::parquet {
namespace {

using Stored = std::shared_ptr<arrow::Buffer>;

ByteView view(const Stored& file) { return {file->data(), static_cast<size_t>(file->size())}; }

/// A Parquet file in memory with the new columns alone, and at most one row group.
class NewColumnsFile {
 public:
  /// Takes the codec, and whether to write a page index, from the first column of `like`.
  NewColumnsFile(const table::ResultArrays& results, const File& like)
      : results_(&results),
        check_(table::writing(like.description().name)),
        schema_(arrow::schema(results.fields())),
        memory_(check_(arrow::io::BufferOutputStream::Create())) {
    ::parquet::WriterProperties::Builder properties;
    properties.max_row_group_length(INT64_MAX)
        ->write_batch_size(table::kBatchRows / 4)
        ->disable_write_page_index();
    if (like.groups() > 0) {
      const auto column = like.metadata().RowGroup(0)->ColumnChunk(0);
      properties.compression(column->compression());
      if (column->GetOffsetIndexLocation()) properties.enable_write_page_index();
    }
    writer_ = check_(::parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(),
                                                        memory_, properties.build()));
  }

  void add(const Matches& all) {
    for (size_t first = 0; first < all.ids.size(); first += table::kBatchRows) {
      const size_t count = std::min<size_t>(table::kBatchRows, all.ids.size() - first);
      const Matches some{
          .ids = all.ids.subspan(first, count), .values = all.values, .first_value = first};
      check_(writer_->WriteRecordBatch(
          *arrow::RecordBatch::Make(schema_, std::ssize(some.ids), results_->take(some))));
    }
  }

  Stored finish() {
    check_(writer_->Close());
    return check_(memory_->Finish());
  }

 private:
  const table::ResultArrays* results_;
  table::Checker check_;
  table::Schema schema_;
  std::shared_ptr<arrow::io::BufferOutputStream> memory_;
  std::unique_ptr<::parquet::arrow::FileWriter> writer_;
};

class AppendingSink final : public PointSink {
 public:
  AppendingSink(const PointsSource& source, const NewColumns& columns, OutputFile* out,
                std::string folder, OutputSet& outputs)
      : dataset_(&source.dataset()),
        results_(&table::ResultArrays::of(columns)),
        single_(out),
        folder_(std::move(folder)),
        outputs_(&outputs) {
    require_new_names(dataset_->path, source.names(), columns.all());
    if (out == nullptr) outputs.stage_within(folder_);
    for (size_t i = 0; out == nullptr && i < dataset_->files.size(); ++i) outputs.check(target(i));
  }

  /// Encodes a whole row group here. The parts of a larger one are encoded in order, in `place`.
  void encode(Chunk& chunk, const Matches& matches) const override {
    const auto& range = static_cast<const RowRange&>(chunk);
    if (!range.whole_group()) {
      chunk.encoded = matches;
      return;
    }
    NewColumnsFile addition(*results_, *range.file);
    addition.add(matches);
    chunk.encoded = addition.finish();
  }

  void place(Chunk& chunk) override {
    const auto& range = static_cast<const RowRange&>(chunk);
    try {
      if (!open_) open_ = std::make_unique<OpenOutput>(*this, range);
      if (!range.whole_group()) {
        if (!long_group_) long_group_.emplace(*results_, *range.file);
        long_group_->add(std::any_cast<Matches>(chunk.encoded));
        if (!range.ends_group) return;
        chunk.encoded = long_group_->finish();
        long_group_.reset();
      }
      if (range.points > 0)
        open_->appender.add(range.group, MemoryInput(view(std::any_cast<Stored>(chunk.encoded))));
      if (!range.ends_file) return;
      open_->appender.finish(results_->fields());
      if (open_->staged) outputs_->adopt(*open_->staged);
      open_.reset();
    } catch (const BadThrift& error) {
      table::reading(range.file->description().name)
          .fail(fmt::format("its metadata cannot be copied: {}", error.what()));
    }
  }

 private:
  /// The file being written.
  struct OpenOutput {
    OpenOutput(AppendingSink& sink, const RowRange& range)
        : input(range.file->description().name),
          staged(sink.single_ != nullptr
                     ? nullptr
                     : sink.outputs_->create_staged(sink.target(range.file_number))),
          appender(input, MemoryInput(view(NewColumnsFile(*sink.results_, *range.file).finish())),
                   staged ? *staged : *sink.single_) {
      input.expect_scan();
    }

    InputFile input;
    std::unique_ptr<OutputFile> staged;
    ColumnAppender appender;
  };

  std::string target(size_t file) const { return joined(folder_, dataset_->relative(file)); }

  const Dataset* dataset_;
  const table::ResultArrays* results_;
  OutputFile* single_;
  std::string folder_;
  OutputSet* outputs_;
  std::unique_ptr<OpenOutput> open_;
  std::optional<NewColumnsFile> long_group_;
};

}  // namespace

std::unique_ptr<PointSink> make_appending_sink(const PointsSource& source,
                                               const NewColumns& columns, OutputFile* out,
                                               const std::string& folder, OutputSet& outputs) {
  return std::make_unique<AppendingSink>(source, columns, out, folder, outputs);
}

}  // namespace pinpoly::parquet
