#include "io/parquet/parquet_source.hpp"

#include <arrow/record_batch.h>

#include <algorithm>
#include <set>

#include "io/crs/crs.hpp"
#include "io/table/positions.hpp"

namespace pinpoly::parquet {
namespace {

/// pyarrow's row groups, the largest in common use, just fit.
constexpr uint64_t kMostRows = uint64_t{1} << 20;

[[noreturn]] void refuse_row_count(const File& file, int group) {
  table::reading(file.description().name)
      .fail(fmt::format("row group {} does not have the rows that it claims", group + 1));
}

}  // namespace

void require_same_crs(const table::Description& first, const table::Description& other) {
  if (first.crs == other.crs) return;
  if (!first.crs.empty() && !other.crs.empty() &&
      Crs::parse(first.crs, first.name).same_as(Crs::parse(other.crs, other.name)))
    return;
  throw Error("{}: its CRS is not that of {}\n  Classify the two apart.", other.name, first.name);
}

PointsSource::PointsSource(Dataset dataset, ColumnChoice choice)
    : dataset_(std::move(dataset)), choice_(std::move(choice)) {
  std::set<std::string> names;
  table::Description first;
  uint64_t rows = 0;
  for (size_t i = 0; i < dataset_.files.size(); ++i) {
    const File file(dataset_.files[i], choice_);
    if (i == 0) first = file.description();
    require_same_crs(first, file.description());
    for (const auto& field : file.description().schema->fields()) names.insert(field->name());
    for (const auto& pair : dataset_.partition(i)) names.insert(pair.first);
    for (int group = 0; group < file.groups(); ++group) {
      rows += file.rows(group);
      capacity_ = std::max(capacity_, std::min(file.rows(group), kMostRows));
    }
  }
  names_.assign(names.begin(), names.end());
  info_ = {.name = dataset_.path, .crs = first.crs, .points = rows, .bytes_per_record = 24};
}

void PointsSource::skip_empty_groups() {
  while (group_ < file_->groups() && file_->rows(group_) == 0) ++group_;
}

void PointsSource::read_stretch(Stretch& stretch, uint64_t left) {
  if (!reader_) reader_ = file_->read_points(group_);
  while (stretch.points < left && stretch.points + table::kBatchRows <= kMostRows) {
    const table::Batch& batch = stretch.batches.emplace_back(reader_->next());
    if (!batch || stretch.points + batch->num_rows() > left) refuse_row_count(*file_, group_);
    stretch.points += batch->num_rows();
  }
}

bool PointsSource::claim(Chunk& chunk) {
  if (!file_) {
    if (file_number_ == dataset_.files.size()) return false;
    file_ = std::make_shared<File>(dataset_.files[file_number_], choice_);
    group_ = 0;
    skip_empty_groups();
  }
  auto& stretch = static_cast<Stretch&>(chunk);
  stretch.file = file_;
  stretch.file_number = file_number_;
  stretch.group = group_;
  stretch.first_row = rows_read_;
  stretch.starts_group = taken_ == 0;
  stretch.batches.clear();
  const uint64_t rows = group_ < file_->groups() ? file_->rows(group_) : 0;
  stretch.points = rows <= kMostRows ? rows : 0;
  if (rows > kMostRows) read_stretch(stretch, rows - taken_);
  if (stretch.points > capacity_)
    table::reading(file_->description().name).fail("it changed while it was being read");
  taken_ += stretch.points;
  rows_read_ += stretch.points;
  stretch.progress =
      static_cast<double>(rows_read_) / static_cast<double>(info_.points.value_or(0) + 1);

  stretch.ends_group = taken_ == rows;
  if (stretch.ends_group) {
    reader_.reset();
    taken_ = 0;
    ++group_;
    skip_empty_groups();
  }
  stretch.ends_file = group_ >= file_->groups();
  if (stretch.ends_file) {
    file_.reset();
    ++file_number_;
  }
  return true;
}

void PointsSource::decode(Chunk& chunk, void* points) const {
  auto& stretch = static_cast<Stretch&>(chunk);
  auto* out = static_cast<Point*>(points);
  size_t count = 0;
  const auto add = [&](const arrow::RecordBatch& batch) {
    if (count + batch.num_rows() > stretch.points) refuse_row_count(*stretch.file, stretch.group);
    table::read_positions(stretch.file->description(), batch.column(0), batch.columns().back(),
                          out + count);
    count += batch.num_rows();
  };
  for (const table::Batch& batch : std::exchange(stretch.batches, {})) add(*batch);
  if (stretch.whole_group() && stretch.points > 0) {
    GroupReader reader = stretch.file->read_points(stretch.group);
    while (const table::Batch batch = reader.next()) add(*batch);
  }
  if (count != stretch.points) refuse_row_count(*stretch.file, stretch.group);
  table::count_unusable({out, count}, stretch.first_row, chunk);
}

}  // namespace pinpoly::parquet
