#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <arrow/util/byte_size.h>

#include <charconv>
#include <deque>

#include "io/parquet/parquet_source.hpp"
#include "io/table/geo_metadata.hpp"
#include "support/limits.hpp"
#include "support/threads.hpp"

namespace pinpoly::parquet {
namespace {

/// Whether a partition value round-trips through int64, or is null.
bool is_integer(const std::string& text) {
  int64_t value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return text == std::to_string(value) || text == Dataset::kNullPartition;
}

/// The partition keys that the files do not hold as columns too.
arrow::FieldVector partition_fields(const Dataset& dataset, const arrow::Schema& schema) {
  const auto first = dataset.partition(0);
  std::vector<bool> integers(first.size(), true);
  for (size_t file = 0; file < dataset.files.size(); ++file) {
    const auto pairs = dataset.partition(file);
    if (!std::ranges::equal(pairs, first,
                            [](const auto& a, const auto& b) { return a.first == b.first; })) {
      throw Error(
          "{}: its folders name other keys than those of {}\n  Write a folder, which keeps the "
          "files apart.",
          dataset.files[file], dataset.files[0]);
    }
    for (size_t i = 0; i < pairs.size(); ++i)
      integers[i] = integers[i] && is_integer(pairs[i].second);
  }
  arrow::FieldVector fields;
  for (size_t i = 0; i < first.size(); ++i) {
    if (schema.GetFieldIndex(first[i].first) < 0)
      fields.push_back(arrow::field(first[i].first, integers[i] ? arrow::int64() : arrow::utf8()));
  }
  return fields;
}

/// Reads a data set's row groups in order. It decodes several at once, if they fit in memory.
class RowReader {
 public:
  RowReader(Dataset dataset, ColumnChoice choice, const table::Description& table,
            arrow::TimeUnit::type int96)
      : dataset_(std::move(dataset)),
        choice_(std::move(choice)),
        schema_(table.schema),
        batch_rows_(table::batch_rows(table.row_bytes)),
        row_bytes_(table.row_bytes + sizeof(double) * schema_->num_fields()),
        int96_(int96) {}

  table::Batch next() {
    if (groups_.empty()) return nullptr;
    Group& group = groups_.front();
    table::Batch batch = std::move(group.decoded.front());
    group.decoded.pop_front();
    return batch;
  }

  /// Unless the next row group is skipped, this decodes the batch for `next`.
  std::optional<table::BatchSource::Skipped> skip(const ChunkPlan& plan) {
    for (; !groups_.empty() || find_groups(plan); groups_.pop_front()) {
      Group& group = groups_.front();
      if (group.skipped) {
        const table::BatchSource::Skipped skipped{group.file->rows(group.number), *group.skipped};
        groups_.pop_front();
        return skipped;
      }
      if (group.decoded.empty()) decode(group, 0);
      if (!group.decoded.empty()) break;
    }
    return std::nullopt;
  }

 private:
  struct Group {
    std::shared_ptr<const File> file;
    size_t file_number;
    int number;
    std::optional<Box> skipped;
    std::optional<GroupReader> reader;
    bool ended = false;
    std::deque<table::Batch> decoded;
  };

  /// Queues the next row groups, and returns false if none is left.
  bool find_groups(const ChunkPlan& plan) {
    const size_t most = std::min(thread_count(), most_open_at_once());
    for (uint64_t bytes = 0; groups_.size() < most && find_file(); ++next_group_) {
      const std::optional<Box> skipped = file_->skippable(next_group_, plan);
      bytes += skipped ? 0 : std::min<uint64_t>(file_->rows(next_group_), UINT32_MAX) * row_bytes_;
      if (bytes > plan.memory && !groups_.empty()) break;
      groups_.push_back({file_, file_number_, next_group_, skipped});
    }
    if (groups_.size() > 1)
      isolated_for(groups_.size(),
                   [&](size_t i) { decode(groups_[i], plan.memory / groups_.size()); });
    return !groups_.empty();
  }

  /// Moves on to a file that has a row group left. Returns false if none has.
  bool find_file() {
    for (; file_number_ < dataset_.files.size(); ++file_number_, file_.reset(), next_group_ = 0) {
      if (!file_) file_ = std::make_shared<File>(dataset_.files[file_number_], choice_, int96_);
      if (next_group_ < file_->groups()) return true;
    }
    return false;
  }

  /// Decodes batches until the group ends, or until they take more than `most_bytes`.
  void decode(Group& group, size_t most_bytes) const {
    for (size_t bytes = 0; !group.skipped && !group.ended && bytes <= most_bytes;) {
      if (!group.reader) group.reader = group.file->read_all(group.number, batch_rows_);
      const table::Batch batch = group.reader->next();
      group.ended = !batch;
      if (group.ended) return group.reader.reset();
      bytes += arrow::util::TotalBufferSize(*batch) + 1;
      group.decoded.push_back(with_partition(*batch, group.file_number));
    }
  }

  table::Batch with_partition(const arrow::RecordBatch& batch, size_t file) const {
    const table::Checker check = table::reading(dataset_.files[file]);
    arrow::ArrayVector columns = batch.columns();
    for (const auto& [key, value] : dataset_.partition(file)) {
      if (schema_->GetFieldIndex(key) < batch.num_columns()) continue;
      const auto& type = schema_->GetFieldByName(key)->type();
      const auto scalar = value == Dataset::kNullPartition
                              ? arrow::MakeNullScalar(type)
                              : check(arrow::Scalar::Parse(type, value));
      columns.push_back(check(arrow::MakeArrayFromScalar(*scalar, batch.num_rows())));
    }
    const table::Batch whole = arrow::RecordBatch::Make(schema_, batch.num_rows(), columns);
    check(whole->Validate());
    return whole;
  }

  Dataset dataset_;
  ColumnChoice choice_;
  table::Schema schema_;
  int64_t batch_rows_;
  size_t row_bytes_;  ///< An estimate, in memory.
  arrow::TimeUnit::type int96_;
  size_t file_number_ = 0;
  std::shared_ptr<const File> file_;
  int next_group_ = 0;
  std::deque<Group> groups_;
};

/// Microseconds hold every date and are what Spark reads, so they serve unless they lose digits.
arrow::TimeUnit::type int96_unit(const Dataset& dataset, const ColumnChoice& choice,
                                 Warnings& warnings) {
  File::Int96Needs needs;
  for (const std::string& path : dataset.files) File(path, choice).examine_int96(needs);
  if (needs.nanoseconds && needs.wide_range)
    warnings.add(
        "{}: no 64-bit time holds both the years and the nanoseconds of its INT96 times, so they "
        "are cut to microseconds",
        dataset.path);
  return needs.nanoseconds && !needs.wide_range ? arrow::TimeUnit::NANO : arrow::TimeUnit::MICRO;
}

}  // namespace

std::unique_ptr<table::BatchSource> open_rows(const Dataset& dataset, const ColumnChoice& choice,
                                              Warnings& warnings) {
  // `info` reads no rows.
  const auto int96 =
      choice.optional ? arrow::TimeUnit::MICRO : int96_unit(dataset, choice, warnings);
  table::Description merged;
  uint64_t rows = 0;
  for (const std::string& path : dataset.files) {
    const File file(path, choice, int96);
    if (!merged.schema) merged = file.description();
    require_same_crs(merged, file.description());
    if (!merged.schema->Equals(*file.description().schema)) {
      throw Error(
          "{}: its columns are not those of {}\n  Write a folder, which keeps the files apart.",
          path, merged.name);
    }
    rows += file.metadata().num_rows();
    if (!choice.optional) merged.row_bytes = std::max(merged.row_bytes, file.row_bytes());
  }
  arrow::FieldVector fields = merged.schema->fields();
  std::ranges::move(partition_fields(dataset, *merged.schema), std::back_inserter(fields));
  merged.schema = arrow::schema(fields, merged.schema->metadata());
  if (dataset.files.size() > 1) merged.schema = table::without_geo_extent(merged.schema);
  merged.name = dataset.path;
  const auto reader = std::make_shared<RowReader>(dataset, choice, merged, int96);
  return std::make_unique<table::BatchSource>(
      merged, rows, [reader] { return reader->next(); },
      [reader](const ChunkPlan& plan) { return reader->skip(plan); });
}

}  // namespace pinpoly::parquet
