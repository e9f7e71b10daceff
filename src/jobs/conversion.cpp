#include "jobs/conversion.hpp"

#include "io/convert/convert.hpp"
#include "io/ipc/ipc.hpp"
#include "io/ogr/ogr.hpp"
#include "io/parquet/parquet_sink.hpp"
#include "jobs/results.hpp"

namespace pinpoly {
namespace {

csv::OutputOptions text_options(const ConversionContext& c) {
  return {c.plan->formula_guard, c.output->compression};
}

std::unique_ptr<csv::CsvSource> open_text(InputStream stream, const ClassifyPlan& plan,
                                          Warnings& warnings) {
  return std::make_unique<csv::CsvSource>(csv::Opening(std::move(stream), plan.text, plan.columns),
                                          plan.columns, warnings);
}

class TextToText final : public Conversion {
 public:
  TextToText(InputStream stream, const ConversionContext& c)
      : c_(c), source_(open_text(std::move(stream), *c.plan, *c.warnings)) {}

  PointSource& source() noexcept override { return *source_; }
  std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer) override {
    return std::make_unique<csv::CsvSink>(*source_, result_columns(*c_.plan, layer, *c_.warnings),
                                          text_options(c_), *c_.file);
  }

 private:
  ConversionContext c_;
  std::unique_ptr<csv::CsvSource> source_;
};

class ParquetToParquet final : public Conversion {
 public:
  ParquetToParquet(parquet::Dataset dataset, const ConversionContext& c)
      : c_(c), source_(std::move(dataset), c.plan->columns) {}

  PointSource& source() noexcept override { return source_; }
  std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer) override {
    return parquet::make_grafting_sink(source_, result_columns(*c_.plan, layer, *c_.warnings),
                                       c_.file, c_.output->path, *c_.outputs);
  }

 private:
  ConversionContext c_;
  parquet::PointsSource source_;
};

class ByBatches final : public Conversion {
 public:
  ByBatches(std::unique_ptr<table::BatchSource> source, const ConversionContext& c)
      : c_(c), table_(source.get()), source_(std::move(source)) {}
  /// With `spatial`, the points stay geometries in any format that has those.
  ByBatches(std::unique_ptr<PointSource> source, std::unique_ptr<table::Table> view, bool spatial,
            const ConversionContext& c)
      : c_(c),
        table_(view.get()),
        source_(std::move(source)),
        view_(std::move(view)),
        spatial_(spatial) {}

  PointSource& source() noexcept override { return *source_; }

  std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer) override {
    const ClassifyPlan& plan = *c_.plan;
    const OutputChoice& output = *c_.output;
    table::Rows rows{table_, result_columns(plan, layer, *c_.warnings),
                     plan.points_crs.empty() ? table_->description().crs : plan.points_crs};
    if (!plan.points_crs.empty()) Crs::parse(plan.points_crs, "--points-crs");
    if (output.format == Format::text) {
      rows.needs_wkb = table::has_geometry_column(table_->description());
      return convert::make_text_sink(rows, output.separator, text_options(c_), *c_.file,
                                     *c_.warnings);
    }
    rows.needs_wkb = spatial_ || output.format == Format::layer;
    if (output.format == Format::layer) {
      return ogr::make_sink(rows, output.path, output.driver, plan.overlap == Overlap::all,
                            *c_.outputs, *c_.warnings);
    }
    if (output.format == Format::parquet) return parquet::make_sink(rows, *c_.file);
    return ipc::make_sink(rows, output.format == Format::arrow_stream, *c_.file);
  }

 private:
  ConversionContext c_;
  const table::Table* table_;
  std::unique_ptr<PointSource> source_;
  std::unique_ptr<table::Table> view_;
  bool spatial_ = false;
};

void check_plan(Input::Kind kind, const ConversionContext& c) {
  const ClassifyPlan& plan = *c.plan;
  const OutputChoice& output = *c.output;
  const auto require = [&](bool condition, const char* fault) {
    if (!condition)
      throw UsageError("{}: {}", plan.points == "-" ? "standard input" : plan.points, fault);
  };
  require(kind != Input::Kind::lidar || (plan.columns.empty() && !plan.columns.pair_order),
          "it is lidar, and --x, --y and --geometry choose a table's columns");
  require(kind == Input::Kind::text || plan.text == csv::TextOptions{},
          "it is not delimited text, which --delimiter and its like describe");
  require(kind == Input::Kind::layer || plan.points_layer.empty(),
          "it has no layers for --points-layer to choose from");
  require(kind == Input::Kind::lidar || !output.is_lidar(),
          "only lidar is written as LAS or LAZ\n  Name a .csv, .parquet or .gpkg file with -o.");
  require(output.is_lidar() || !(plan.edits_points() || plan.point_format),
          "classes, flags and point formats belong to a LAS or LAZ output\n  Use --field to copy "
          "an attribute to a table's rows.");
  require(plan.overlap != Overlap::all || !(output.is_lidar() || output.mirrors),
          "--overlap all repeats rows, which takes one table as its output\n  Name a .parquet or "
          ".csv file with -o.");
  require(output.format != Format::layer || output.path != "-",
          "GDAL's formats cannot be written to a pipe\n  Name a file with -o.");
  if (output.format == Format::layer) c.outputs->check(output.path);
}

std::unique_ptr<Conversion> from_lidar(const ConversionContext& c) {
  if (c.output->is_lidar()) return open_lidar_conversion(c);
  auto source = std::make_unique<las::LasSource>(c.plan->points, *c.warnings);
  auto view = convert::lidar_as_table(*source, *c.warnings);
  return std::make_unique<ByBatches>(std::move(source), std::move(view), true, c);
}

std::unique_ptr<Conversion> from_text(InputStream stream, const ConversionContext& c) {
  if (c.output->format == Format::text) return std::make_unique<TextToText>(std::move(stream), c);
  const bool is_file = c.plan->points != "-" && stream.size();
  auto source = open_text(std::move(stream), *c.plan, *c.warnings);
  Warnings said_already;
  const auto second_pass =
      is_file ? open_text(InputStream(c.plan->points), *c.plan, said_already) : nullptr;
  auto view = convert::text_as_table(*source, second_pass.get(), *c.warnings);
  return std::make_unique<ByBatches>(std::move(source), std::move(view), false, c);
}

std::unique_ptr<Conversion> from_parquet(const ConversionContext& c) {
  auto dataset = parquet::Dataset::find(c.plan->points, *c.warnings);
  c.outputs->protect(dataset.files);
  const bool file_for_file =
      c.output->format == Format::parquet && dataset.is_folder == c.output->mirrors;
  if (file_for_file && c.plan->overlap != Overlap::all)
    return std::make_unique<ParquetToParquet>(std::move(dataset), c);
  return std::make_unique<ByBatches>(parquet::open_rows(dataset, c.plan->columns), c);
}

std::unique_ptr<Conversion> from_layer(const ConversionContext& c) {
  const bool times_as_text = c.output->format == Format::layer || c.output->format == Format::text;
  ogr::Layer layer =
      ogr::open(c.plan->points, c.plan->points_layer, c.plan->columns, times_as_text);
  c.outputs->protect(layer.files);
  return std::make_unique<ByBatches>(std::move(layer.source), c);
}

}  // namespace

std::unique_ptr<Conversion> Conversion::open(Input input, const ConversionContext& context) {
  check_plan(input.kind, context);
  if (input.kind == Input::Kind::lidar) return from_lidar(context);
  if (input.kind == Input::Kind::layer) return from_layer(context);
  if (!input.stream) return from_parquet(context);
  if (input.kind == Input::Kind::text) return from_text(std::move(*input.stream), context);
  return std::make_unique<ByBatches>(ipc::open(context.plan->points, std::move(*input.stream),
                                               context.plan->columns, *context.warnings),
                                     context);
}

}  // namespace pinpoly
