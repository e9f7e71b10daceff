#include "io/table/batch_source.hpp"

#include <arrow/record_batch.h>

#include "io/crs/crs.hpp"
#include "io/table/column_values.hpp"
#include "support/text.hpp"

namespace pinpoly::table {
namespace {

struct Slice final : Chunk {
  Batch rows;
  uint64_t first_row = 0;
};

}  // namespace

BatchSource::BatchSource(Description description, std::optional<uint64_t> rows, Next next,
                         Skip skip)
    : description_(std::move(description)),
      info_{.name = description_.name,
            .crs = description_.crs,
            .crs_lack = description_.crs_lack,
            .points = rows,
            .bytes_per_record =
                size_t{32} * (description_.schema->num_fields() + 2) + 3 * description_.row_bytes},
      next_(std::move(next)),
      skip_(std::move(skip)) {}

size_t BatchSource::plan(ChunkPlan plan) {
  plan_ = std::move(plan);
  return batch_rows(description_.row_bytes);
}

std::unique_ptr<Chunk> BatchSource::make_chunk() const { return std::make_unique<Slice>(); }

bool BatchSource::claim(Chunk& chunk) {
  auto& slice = static_cast<Slice&>(chunk);
  slice.rows.reset();
  slice.skipped.reset();
  slice.unusable = 0;
  while (!slice.skipped && (!rest_ || rest_->num_rows() == 0)) {
    if (const auto skipped = skip_ ? skip_(plan_) : std::nullopt) {
      slice.skipped = skipped->bounds;
      slice.points = skipped->rows;
    } else {
      rest_ = next_();
      if (!rest_) return false;
    }
  }
  if (!slice.skipped) {
    slice.rows = rest_->Slice(0, batch_rows(description_.row_bytes));
    rest_ = rest_->Slice(slice.rows->num_rows());
    slice.points = slice.rows->num_rows();
  }
  slice.first_row = rows_read_;
  rows_read_ += slice.points;
  if (info_.points)
    slice.progress = static_cast<double>(rows_read_) / static_cast<double>(*info_.points);
  return true;
}

void BatchSource::decode(Chunk& chunk, void* points) const {
  auto& slice = static_cast<Slice&>(chunk);
  if (slice.skipped) return;
  positions(chunk, slice.rows, static_cast<Point*>(points));
  count_unusable({static_cast<Point*>(points), slice.points}, slice.first_row, chunk);
  if (chunk.unusable > 0)
    chunk.unusable_cause =
        why_unusable(description_, slice.rows->column(static_cast<int>(description_.coords.x)));
}

std::vector<Field> BatchSource::fields() const { return fields_of(description_); }

size_t BatchSource::read_numbers(const Chunk& chunk, size_t field, double* out) const {
  const Batch& rows = static_cast<const Slice&>(chunk).rows;
  return table::read_numbers(description_, field, rows->column(column_of(description_, field)),
                             out);
}

size_t BatchSource::read_integers(const Chunk& chunk, size_t field, ValueType type,
                                  Values& out) const {
  const Batch& rows = static_cast<const Slice&>(chunk).rows;
  return table::read_integers(description_, rows->column(column_of(description_, field)), type, out,
                              0);
}

void BatchSource::read_points(const Chunk& chunk, size_t field, Point* out) const {
  const Batch& rows = static_cast<const Slice&>(chunk).rows;
  table::read_points(description_, field, rows->column(column_of(description_, field)), out);
}

std::string BatchSource::place(const Chunk& chunk, size_t point) const {
  return "row " + with_commas(static_cast<const Slice&>(chunk).first_row + point + 1);
}

void BatchSource::read_categories(const Chunk& chunk, size_t field, Categories& out) const {
  const Batch& rows = static_cast<const Slice&>(chunk).rows;
  table::read_categories(description_, field, rows->column(column_of(description_, field)), out);
}

Batch BatchSource::batch(Chunk& chunk) const { return static_cast<Slice&>(chunk).rows; }

std::string points_facts(const CoordColumns* coords, const std::vector<std::string>& names,
                         const std::string& crs) {
  if (coords == nullptr)
    return fact("coordinates", "not certain: name them with --x and --y, or --geometry");
  return fact("coordinates",
              names[coords->x] + (coords->x == coords->y ? "" : ", " + names[coords->y])) +
         fact("CRS", describe(optional_crs(crs, "the points"), "none")) +
         (crs.empty() ? "" : fact("units", Crs::parse(crs, "the points").units_text()));
}

std::string table_facts(std::string_view format, const BatchSource& source) {
  const Description& table = source.description();
  std::vector<std::string> columns;
  for (const auto& field : table.schema->fields())
    columns.push_back(fmt::format("{} ({})", field->name(), field->type()->ToString()));
  const auto rows = source.info().points;
  return fact("format", format) + fact("columns", listed(columns, 100)) +
         points_facts(table.coords.content == Content::other ? nullptr : &table.coords,
                      table.schema->field_names(), table.crs) +
         (rows ? fact("rows", with_commas(*rows)) : "");
}

}  // namespace pinpoly::table
