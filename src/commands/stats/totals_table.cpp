#include <arrow/builder.h>
#include <arrow/compute/api_vector.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <charconv>
#include <numeric>

#include "commands/stats/totals.hpp"
#include "io/points/parse.hpp"
#include "io/polygons/ogc_geometry.hpp"
#include "io/table/geo_metadata.hpp"
#include "io/table/row_store.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using AllSeries = std::vector<stats::Total>;

constexpr table::Checker kCheck{"the statistics", true};

/// The categories as a column. They are numbers if printing the numbers gives the same texts.
Column category_column(const Totals& totals, const std::string& name) {
  Column column{name, Column::Texts(), std::vector<bool>(totals.categories())};
  column.nulls[0] = true;
  const auto as = [&]<class T>(std::vector<T> values) {
    for (size_t i = 1; i < values.size(); ++i) {
      const std::string_view text = totals.category(i);
      if constexpr (std::is_arithmetic_v<T>) {
        std::from_chars(text.begin(), text.end(), values[i]);
        if (fmt::format("{}", values[i]) != text || !std::isfinite(values[i] * 1.0)) return false;
      } else {
        values[i] = text;
      }
    }
    column.values = std::move(values);
    return true;
  };
  const size_t count = totals.categories();
  if (totals.text_categories || !(as(Column::Integers(count)) || as(Column::Reals(count))))
    as(Column::Texts(count));
  return column;
}

/// Sorts by polygon, then by category with the missing one last, then by value.
void sort_series(AllSeries& all, const Column& categories) {
  std::vector<uint32_t> order(categories.size());
  std::iota(order.begin(), order.end(), 0);
  std::visit(
      [&](const auto& values) {
        std::ranges::sort(order.begin() + 1, order.end(), [&](uint32_t a, uint32_t b) {
          return std::tie(values[a], a) < std::tie(values[b], b);
        });
      },
      categories.values);
  std::vector<uint32_t> rank(order.size(), order.size() - 1);
  for (uint32_t i = 1; i < order.size(); ++i) rank[order[i]] = i - 1;
  std::ranges::sort(all, {}, [&](const auto& entry) {
    return stats::series_key(stats::polygon_of(entry.key), rank[stats::category_of(entry.key)],
                             stats::value_of(entry.key));
  });
}

class Rows {
 public:
  Rows(Totals& totals, const StatsOptions& options, const PolygonLayer& layer,
       const PolygonSet* shapes)
      : options_(&options),
        columns_(options.columns.columns(layer)),
        categories_({category_column(totals, options_->by)}),
        all_(totals.accumulator.close()),
        polygons_(layer.fids.size()),
        shapes_(shapes) {
    sort_series(all_, categories_.all().front());
    arrow::FieldVector fields = table::ResultArrays::of(columns_).fields();
    const std::vector<std::string> names = options.figure_names();
    require_new_names("the table of statistics", names, columns_.all());
    auto name = names.begin();
    if (!options_->by.empty())
      fields.push_back(table::ResultArrays::of(categories_).fields().front()->WithName(*name++));
    fields.push_back(arrow::field(*name++, arrow::int64()));
    for (; name != names.end(); ++name) fields.push_back(arrow::field(*name, arrow::float64()));
    description_ = {.name = "the statistics"};
    if (shapes_ != nullptr) describe_shapes(layer.crs, fields);
    description_.schema = arrow::schema(fields);
  }

  const table::Description& description() const noexcept { return description_; }
  uint64_t count() const noexcept { return count_; }

  table::Batch next() {
    std::vector<int32_t> ids;
    std::vector<int32_t> categories;
    arrow::Int64Builder counts;
    std::vector<arrow::DoubleBuilder> figures(options_->values.size() *
                                              (5 + options_->percentiles.size()));
    const stats::Series none;
    while (polygon_ < polygons_ && ids.size() < table::kBatchRows) {
      const bool empty = !has_series();
      ids.push_back(static_cast<int32_t>(polygon_));
      categories.push_back(empty ? 0 : static_cast<int32_t>(stats::category_of(all_[next_].key)));
      kCheck(counts.Append(empty ? 0 : static_cast<int64_t>(all_[next_].points)));
      auto builder = figures.begin();
      for (size_t value = 0; value < options_->values.size(); ++value)
        add_figures(empty ? none : *all_.at(next_ + value).series, builder);
      next_ += empty ? 0 : std::max<size_t>(options_->values.size(), 1);
      polygon_ += has_series() ? 0 : 1;
    }
    if (ids.empty()) return nullptr;
    count_ += ids.size();
    arrow::ArrayVector columns = table::ResultArrays::of(columns_).take({ids});
    if (!options_->by.empty())
      columns.push_back(table::ResultArrays::of(categories_).take({categories}).front());
    columns.push_back(kCheck(counts.Finish()));
    for (auto& builder : figures) columns.push_back(kCheck(builder.Finish()));
    if (shapes_ != nullptr) columns.push_back(shapes(ids));
    return arrow::RecordBatch::Make(description_.schema, std::ssize(ids), columns);
  }

 private:
  bool has_series() const noexcept {
    return next_ < all_.size() && std::cmp_equal(stats::polygon_of(all_[next_].key), polygon_);
  }

  void add_figures(const stats::Series& series,
                   std::vector<arrow::DoubleBuilder>::iterator& builder) const {
    const auto add = [&](double figure) {
      kCheck(std::isnan(figure) ? builder->AppendNull() : builder->Append(figure));
      ++builder;
    };
    const stats::Summary f = series.summary();
    for (const double figure : {f.min, f.max, f.mean, f.sum, f.deviation}) add(figure);
    for (const double percent : options_->percentiles)
      add(f.values == 0 ? kNan : series.histogram.percentile(percent, f.min, f.max));
  }

  void describe_shapes(const std::optional<Crs>& crs, arrow::FieldVector& fields) {
    multi_ = shapes_->part_count() != shapes_->size();
    std::string name = "geometry";
    while (std::ranges::count(fields, name, [](const auto& f) { return lower_case(f->name()); }) >
           0)
      name += '_';
    description_.coords = {Content::geometries, fields.size(), fields.size()};
    description_.crs = crs ? crs->projjson() : "";
    description_.geometry_type = multi_ ? 6 : 3;
    fields.push_back(
        table::marked(*arrow::field(name, arrow::large_binary()), "wkb", description_.crs));
  }

  table::Array shapes(std::span<const int32_t> ids) const {
    arrow::LargeBinaryBuilder builder;
    for (const int32_t id : ids) kCheck(builder.Append(text_of(polygon_wkb(*shapes_, id, multi_))));
    return kCheck(builder.Finish());
  }

  const StatsOptions* options_;
  NewColumns columns_;
  NewColumns categories_;
  AllSeries all_;
  size_t polygons_;
  const PolygonSet* shapes_;
  bool multi_ = false;
  table::Description description_;
  size_t polygon_ = 0;
  size_t next_ = 0;
  uint64_t count_ = 0;
};

}  // namespace

uint64_t Totals::write_table(const PolygonLayer& layer, const PolygonSet& shapes, Output& output) {
  Rows rows(*this, *options_, layer, output.choice.has_shapes ? &shapes : nullptr);
  table::BatchSource source(rows.description(), std::nullopt, [&] { return rows.next(); });
  output.write_table(source, options_->formula_guard);
  return rows.count();
}

}  // namespace pinpoly
