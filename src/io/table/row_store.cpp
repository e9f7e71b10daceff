#include "io/table/row_store.hpp"

#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/array/util.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/cast.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/byte_size.h>

#include "io/points/chunk_steps.hpp"
#include "io/table/column_values.hpp"
#include "io/table/retyping.hpp"
#include "support/threads.hpp"

namespace pinpoly::table {
namespace {

/// Exposes TableSink's row selection, and writes nothing.
class Picker final : public TableSink {
 public:
  using TableSink::encoded;
  using TableSink::positions;
  using TableSink::TableSink;
  void place(Chunk& /*chunk*/) override {}
};

/// Lets Arrow own a piece without a copy.
class PieceBuffer final : public arrow::Buffer {
 public:
  explicit PieceBuffer(Bytes piece)
      : Buffer(piece.data(), std::ssize(piece)), piece_(std::move(piece)) {}

 private:
  Bytes piece_;
};

/// Gives a column one dictionary for all its batches, so that pieces can be joined in any way.
class UnifiedDictionary {
 public:
  explicit UnifiedDictionary(const std::shared_ptr<arrow::DataType>& type, Checker check)
      : check_(check),
        type_(std::static_pointer_cast<arrow::DictionaryType>(type)),
        plain_(without_views(type_->value_type())),
        unifier_(check(arrow::DictionaryUnifier::Make(plain_))) {}

  Array indices(const Array& column) {
    const auto& coded = static_cast<const arrow::DictionaryArray&>(*column);
    std::shared_ptr<arrow::Buffer> moves;
    check_(unifier_->Unify(*retyped(coded.dictionary(), plain_, check_), &moves));
    const Array moved =
        check_(coded.Transpose(arrow::dictionary(arrow::int32(), type_->value_type()),
                               coded.dictionary(), moves->data_as<int32_t>()));
    return static_cast<const arrow::DictionaryArray&>(*moved).indices();
  }
  void seal() {
    check_(unifier_->GetResultWithIndexType(arrow::int32(), &values_));
    values_ = retyped(values_, type_->value_type(), check_);
  }
  Array column(const Array& indices) const {
    return std::make_shared<arrow::DictionaryArray>(
        type_, check_(arrow::compute::Cast(*indices, type_->index_type())), values_);
  }

 private:
  Checker check_;
  std::shared_ptr<arrow::DictionaryType> type_;
  Type plain_;
  std::unique_ptr<arrow::DictionaryUnifier> unifier_;
  Array values_;
};

/// Arrow copies on one thread. Plain numbers, which most large tables hold, are copied on all.
Array concatenated(const arrow::ArrayVector& parts, Checker check) {
  const Type& type = parts.front()->type();
  if (!arrow::is_numeric(type->id()) ||
      std::ranges::any_of(parts, [](const Array& part) { return part->null_count() > 0; }))
    return check(arrow::Concatenate(parts));
  std::vector<int64_t> starts{0};
  for (const Array& part : parts) starts.push_back(starts.back() + part->length());
  const int64_t width = type->byte_width();
  const std::shared_ptr<arrow::Buffer> values = check(arrow::AllocateBuffer(starts.back() * width));
  parallel_for(parts.size(), [&](size_t i) {
    const arrow::ArrayData& part = *parts[i]->data();
    std::copy_n(part.GetValues<uint8_t>(1, part.offset * width), part.length * width,
                values->mutable_data() + starts[i] * width);
  });
  return arrow::MakeArray(arrow::ArrayData::Make(type, starts.back(), {nullptr, values}, 0));
}

class BatchStore final : public RowStore {
 public:
  BatchStore(const Rows& rows, bool has_margins, WriteTable write)
      : picker_(rows), description_(picker_.output(rows)), write_(std::move(write)) {
    if (has_margins) find_withheld();
    arrow::FieldVector fields = description_.schema->fields();
    for (size_t i = 0; i < fields.size(); ++i) {
      const auto& type = fields[i]->type();
      if (type->id() != arrow::Type::DICTIONARY) continue;
      dictionaries_.emplace_back(i, UnifiedDictionary(type, check()));
      fields[i] = fields[i]->WithType(arrow::int32());
    }
    // A slice of a view array would keep the buffers of all rows.
    for (auto& field : fields)
      field = field->WithType(without_views(field->type()))->RemoveMetadata();
    held_schema_ = arrow::schema(fields);
    description_.fixed_dictionaries = std::ranges::all_of(fields, [](const auto& field) {
      return without_dictionaries(field->type()) == field->type();
    });
  }

  size_t piece_rows() const noexcept override { return batch_rows(description_.row_bytes) / 2 + 1; }
  std::optional<size_t> chunk_size() const noexcept override { return picker_.chunk_size(); }

  std::any pick(Chunk& chunk, const Pick& wanted) const override {
    const std::vector<int32_t> ids(wanted.points.size());
    picker_.encode(chunk, {ids, wanted.points});
    if (wanted.positions != nullptr) {
      const Buffer<Point> all = picker_.positions(chunk);
      std::ranges::transform(wanted.points, wanted.positions, [&](uint32_t i) { return all[i]; });
    }
    arrow::ArrayVector columns = Picker::encoded(chunk)->columns();
    if (withheld_ && (wanted.withheld || *withheld_ == columns.size())) {
      const Array flags = check()(
          arrow::MakeArrayFromScalar(arrow::BooleanScalar(wanted.withheld), std::ssize(ids)));
      columns.resize(description_.schema->num_fields());
      columns[*withheld_] = check()(arrow::compute::Cast(
          *flags, description_.schema->field(static_cast<int>(*withheld_))->type()));
    }
    return columns;
  }

  size_t hold(std::any picked) override {
    auto columns = std::any_cast<arrow::ArrayVector>(std::move(picked));
    for (auto& [i, dictionary] : dictionaries_) columns[i] = dictionary.indices(columns[i]);
    held_.push_back(cast_to(held_schema_, std::move(columns), check()));
    return 2 * arrow::util::TotalBufferSize(*held_.back());  // `seal` copies them.
  }

  void seal() override {
    for (auto& entry : dictionaries_) entry.second.seal();
    if (held_.size() <= 1) return;
    arrow::ArrayVector columns(held_schema_->num_fields());
    isolated_for(columns.size(), [&](size_t i) {
      arrow::ArrayVector parts;
      for (const Batch& batch : held_) parts.push_back(batch->column(static_cast<int>(i)));
      columns[i] = concatenated(parts, check());
    });
    held_ = {cast_to(held_schema_, std::move(columns), check())};
  }

  void gather(std::span<const uint32_t> rows, Bytes& piece) const override {
    const arrow::UInt32Array indices(std::ssize(rows),
                                     arrow::Buffer::Wrap(rows.data(), std::ssize(rows)));
    arrow::ArrayVector columns = held_.front()->columns();
    for (Array& column : columns) column = check()(arrow::compute::Take(*column, indices));
    const auto memory = check()(arrow::io::BufferOutputStream::Create());
    const auto writer = check()(arrow::ipc::MakeStreamWriter(memory, held_schema_));
    check()(writer->WriteRecordBatch(*cast_to(held_schema_, std::move(columns), check())));
    const auto bytes = check()(memory->Finish());
    piece.assign(bytes->data(), bytes->data() + bytes->size());
  }

  void clear() override { held_.clear(); }

  void write(size_t output, const Pieces& pieces) const override {
    Batch rest;
    BatchSource source(description_, std::nullopt, [&]() -> Batch {
      std::vector<Batch> parts;
      for (int64_t missing = batch_rows(description_.row_bytes); missing > 0;
           missing -= parts.back()->num_rows()) {
        if (!rest || rest->num_rows() == 0) rest = read_piece(pieces);
        if (!rest) break;
        parts.push_back(rest->Slice(0, missing));
        rest = rest->Slice(parts.back()->num_rows());
      }
      if (parts.empty()) return nullptr;
      arrow::ArrayVector columns = check()(arrow::ConcatenateRecordBatches(parts))->columns();
      for (const auto& [i, dictionary] : dictionaries_) columns[i] = dictionary.column(columns[i]);
      return cast_to(description_.schema, std::move(columns), check());
    });
    write_(output, source);
  }

 private:
  Checker check() const noexcept { return writing(description_.name); }

  void find_withheld() {
    const std::vector<Field> fields = fields_of(description_);
    withheld_ = find_field(fields, "withheld");
    if (withheld_ && !is_number(fields[*withheld_].type)) {
      throw Error("{}: its column '{}' cannot take the flag that --margin sets\n  Rename it.",
                  description_.name, fields[*withheld_].name);
    }
    if (withheld_) return;
    const int end = description_.schema->num_fields();
    withheld_ = end;
    description_.schema =
        check()(description_.schema->AddField(end, arrow::field("withheld", arrow::boolean())));
  }

  Batch read_piece(const Pieces& pieces) const {
    Bytes piece;
    if (!pieces(piece)) return nullptr;
    const auto bytes = std::make_shared<PieceBuffer>(std::move(piece));
    return check()(
        check()(arrow::ipc::RecordBatchStreamReader::Open(
                    std::make_shared<arrow::io::BufferReader>(bytes), {.use_threads = false}))
            ->Next());
  }

  Picker picker_;
  Description description_;
  WriteTable write_;
  std::vector<std::pair<size_t, UnifiedDictionary>> dictionaries_;
  std::optional<size_t> withheld_;  ///< Its column, if there are margins.
  Schema held_schema_;
  std::vector<Batch> held_;
};

}  // namespace

std::unique_ptr<RowStore> make_row_store(const Rows& rows, bool has_margins, WriteTable write) {
  return std::make_unique<BatchStore>(rows, has_margins, std::move(write));
}

void write_all(BatchSource& source, PointSink& sink) {
  const auto encode = [&](Chunk& chunk) {
    sink.encode(chunk, {std::vector<int32_t>(chunk.points)});
  };
  for_each_chunk(source, {{false, encode},
                          {true, [&](Chunk& chunk) { sink.place(chunk); }},
                          {false, [&](Chunk& chunk) { sink.write(chunk); }}});
  sink.finish();
}

}  // namespace pinpoly::table
