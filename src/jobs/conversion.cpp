#include "jobs/conversion.hpp"

#include <typeinfo>

#include "io/convert/convert.hpp"
#include "io/csv/subset_sinks.hpp"
#include "io/ipc/ipc.hpp"
#include "io/ogr/ogr.hpp"
#include "io/parquet/parquet_sink.hpp"
#include "io/table/row_store.hpp"

namespace pinpoly {
namespace {

std::unique_ptr<csv::CsvSource> open_text(InputStream stream, const Plan& plan,
                                          Warnings& warnings) {
  return std::make_unique<csv::CsvSource>(csv::Opening(std::move(stream), plan.text, plan.columns),
                                          plan.columns, warnings);
}

/// For the commands that write no points.
class PointsOnly : public Conversion {
 public:
  PointsOnly(std::unique_ptr<PointSource> source, Route route)
      : Conversion(std::move(route)), source_(std::move(source)) {}

  PointSource& source() noexcept final { return *source_; }
  std::unique_ptr<PointSink> make_sink(const Results& /*results*/, Target& /*target*/) override {
    throw std::logic_error("this route writes no points");
  }
  std::unique_ptr<RowStore> make_store(const std::vector<std::string>& /*paths*/,
                                       Target& /*target*/) override {
    throw std::logic_error("this route keeps no rows");
  }

 private:
  void join(Conversion& /*lead*/) override {}

  std::unique_ptr<PointSource> source_;
};

class ParquetToParquet final : public PointsOnly {
 public:
  using PointsOnly::PointsOnly;

  std::unique_ptr<PointSink> make_sink(const Results& results, Target& target) override {
    return parquet::make_grafting_sink(static_cast<parquet::PointsSource&>(source()),
                                       results.columns(), target.file, target.choice.path,
                                       target.outputs);
  }
};

class TextToText final : public Conversion {
 public:
  TextToText(InputStream stream, Route route)
      : Conversion(std::move(route)), source_(open_text(std::move(stream), plan(), warnings())) {
    if (this->route().merging) source_->end_every_row();
  }

  PointSource& source() noexcept override { return *source_; }
  std::unique_ptr<PointSink> make_sink(const Results& results, Target& target) override {
    const Compression compression = target.choice.compression;
    if (plan().verb == Verb::clip)
      return csv::make_subset_sink(*source_, compression, *target.file);
    return std::make_unique<csv::CsvSink>(*source_, results.columns(),
                                          csv::OutputOptions{plan().formula_guard, compression},
                                          *target.file);
  }
  std::unique_ptr<RowStore> make_store(const std::vector<std::string>& paths,
                                       Target& target) override {
    return csv::make_row_store(*source_, target.choice.compression, stager(paths, target));
  }

 private:
  void join(Conversion& lead) override {
    source_->merge_into(*static_cast<TextToText&>(lead).source_, warnings());
  }

  std::unique_ptr<csv::CsvSource> source_;
};

class ByBatches final : public Conversion {
 public:
  ByBatches(std::unique_ptr<table::BatchSource> source, Route route)
      : Conversion(std::move(route)), table_(source.get()), source_(std::move(source)) {}
  /// With `spatial`, the points stay geometries in any format that has those.
  ByBatches(std::unique_ptr<PointSource> source, std::unique_ptr<table::Table> view, bool spatial,
            Route route)
      : Conversion(std::move(route)),
        table_(view.get()),
        source_(std::move(source)),
        view_(std::move(view)),
        spatial_(spatial) {}

  PointSource& source() noexcept override { return *source_; }
  const table::Table* view() const noexcept override { return table_; }

  std::unique_ptr<PointSink> make_sink(const Results& results, Target& target) override {
    return make_table_sink(rows(results.columns()), target.choice, target.file, target.outputs,
                           plan(), warnings());
  }

  std::unique_ptr<RowStore> make_store(const std::vector<std::string>& paths,
                                       Target& target) override {
    const table::Rows held = rows(no_columns_);
    return table::make_row_store(held, [&, held](size_t output, table::BatchSource& source) {
      OutputChoice choice = target.choice;
      choice.path = paths[output];
      // What holds for one of the files holds for all.
      Warnings repeated;
      Warnings& own = warned_.exchange(true) ? repeated : warnings();
      const auto write = [&](OutputFile* file) {
        const table::Rows some{&source, &no_columns_, held.crs};
        table::write_all(source, *make_table_sink(some, choice, file, target.outputs, plan(), own));
      };
      if (choice.format == Format::layer) return write(nullptr);
      stager(paths, target)(output, [&](OutputFile& file) { write(&file); });
    });
  }

 private:
  table::Rows rows(const NewColumns& columns) const {
    const table::Description& table = table_->description();
    if (!plan().points_crs.empty()) Crs::parse(plan().points_crs, "--points-crs");
    return {.table = table_,
            .columns = &columns,
            .crs = plan().points_crs.empty() ? table.crs : plan().points_crs,
            .needs_wkb = needs_wkb(table, route().output.format, spatial_),
            .subset = plan().verb != Verb::classify,
            .merged = route().merging};
  }

  void join(Conversion& lead) override {
    table::require_same_columns(table_->description(), lead.view()->description());
  }

  const table::Table* table_;
  std::unique_ptr<PointSource> source_;
  std::unique_ptr<table::Table> view_;
  bool spatial_ = false;
  NewColumns no_columns_;
  std::atomic<bool> warned_{false};
};

void check_plan(Input::Kind kind, const Route& route) {
  const Plan& plan = route.context->plan;
  const OutputChoice& output = route.output;
  const auto require = [&](bool condition, const char* fault) {
    if (!condition)
      throw UsageError("{}: {}", route.path == "-" ? "standard input" : route.path, fault);
  };
  require(kind != Input::Kind::lidar || (plan.columns.empty() && !plan.columns.pair_order),
          "it is lidar, and --x, --y and --geometry choose a table's columns");
  require(kind == Input::Kind::text || plan.text == csv::TextOptions{},
          "it is not delimited text, which --delimiter and its like describe");
  require(kind == Input::Kind::layer || plan.points_layer.empty(),
          "it has no layers for --points-layer to choose from");
  require(plan.verb != Verb::ground || (kind == Input::Kind::lidar && output.is_lidar()),
          "ground takes LAS or LAZ, and writes the same");
  require(kind == Input::Kind::lidar || !output.is_lidar(),
          "only lidar is written as LAS or LAZ\n  Name a .csv, .parquet or .gpkg file with -o.");
  require(output.is_lidar() || !(plan.edits_points() || plan.point_format),
          "classes, flags and point formats belong to a LAS or LAZ output\n  Use --field to copy "
          "an attribute to a table's rows.");
  require(plan.verb != Verb::classify || plan.overlap != Overlap::all ||
              !(output.is_lidar() || output.many),
          "--overlap all repeats rows, which takes one table as its output\n  Name a .parquet or "
          ".csv file with -o.");
  require(!route.merging || output.format != Format::copc,
          "several files cannot be merged as COPC, since pinpoly builds no octree\n  Write plain "
          ".laz.");
}

std::unique_ptr<Conversion> from_lidar(Route route) {
  Context& context = *route.context;
  if (route.output.is_lidar()) return open_lidar_conversion(std::move(route));
  auto source = std::make_unique<las::LasSource>(route.path, context.warnings);
  if (!context.plan.writes_points()) {
    source->decode_only({false, false, false, false});
    return std::make_unique<PointsOnly>(std::move(source), std::move(route));
  }
  auto view = convert::lidar_as_table(*source, context.warnings);
  return std::make_unique<ByBatches>(std::move(source), std::move(view), true, std::move(route));
}

std::unique_ptr<Conversion> from_text(InputStream stream, Route route) {
  Context& context = *route.context;
  if (context.plan.writes_points() && route.output.format == Format::text)
    return std::make_unique<TextToText>(std::move(stream), std::move(route));
  const bool is_file = route.path != "-" && stream.size();
  auto source = open_text(std::move(stream), context.plan, context.warnings);
  if (!context.plan.writes_points())
    return std::make_unique<PointsOnly>(std::move(source), std::move(route));
  const auto second_pass =
      is_file ? open_text(InputStream(route.path), context.plan, context.warnings) : nullptr;
  auto view = convert::text_as_table(*source, second_pass.get(), context.warnings);
  return std::make_unique<ByBatches>(std::move(source), std::move(view), false, std::move(route));
}

std::unique_ptr<Conversion> from_parquet(Route route) {
  Context& context = *route.context;
  const Plan& plan = context.plan;
  auto dataset = parquet::Dataset::find(route.path, context.warnings);
  context.inputs.add(dataset.files);
  const bool grafts = plan.verb == Verb::classify && plan.overlap != Overlap::all &&
                      !route.merging && route.output.format == Format::parquet &&
                      dataset.is_folder == route.output.many;
  if (plan.writes_points() && !grafts)
    return std::make_unique<ByBatches>(parquet::open_rows(dataset, plan.columns), std::move(route));
  auto source = std::make_unique<parquet::PointsSource>(std::move(dataset), plan.columns);
  if (grafts) return std::make_unique<ParquetToParquet>(std::move(source), std::move(route));
  return std::make_unique<PointsOnly>(std::move(source), std::move(route));
}

std::unique_ptr<Conversion> from_layer(Route route) {
  const Plan& plan = route.context->plan;
  const Format format = route.output.format;
  const bool times_as_text =
      format == Format::layer || format == Format::text || !plan.writes_points();
  ogr::Layer layer = ogr::open(route.path, plan.points_layer, plan.columns, times_as_text);
  route.context->inputs.add(layer.files);
  return std::make_unique<ByBatches>(std::move(layer.source), std::move(route));
}

}  // namespace

std::unique_ptr<Conversion> Conversion::open(Input input, Route route) {
  check_plan(input.kind, route);
  if (input.kind == Input::Kind::lidar) return from_lidar(std::move(route));
  if (input.kind == Input::Kind::layer) return from_layer(std::move(route));
  if (!input.stream) return from_parquet(std::move(route));
  if (input.kind == Input::Kind::text) return from_text(std::move(*input.stream), std::move(route));
  auto source = ipc::open(route.path, std::move(*input.stream), route.context->plan.columns,
                          route.context->warnings);
  return std::make_unique<ByBatches>(std::move(source), std::move(route));
}

void Conversion::merge_into(Conversion& lead) {
  if (typeid(*this) != typeid(lead))
    throw Unmergeable(source().info().name, lead.source().info().name, "it is of another format");
  require_same_crs(lead);
  join(lead);
}

void Conversion::require_same_crs(Conversion& lead) {
  const SourceInfo& own = source().info();
  const SourceInfo& first = lead.source().info();
  if (plan().points_crs.empty() && !same_crs(own.crs, first.crs)) {
    const auto named = [](const SourceInfo& info) {
      return info.crs.empty() ? "none" : Crs::parse(info.crs, info.name).description();
    };
    throw Unmergeable(own.name, first.name,
                      fmt::format("its CRS is {}, not {}", named(own), named(first)));
  }
}

RowStore::Create Conversion::stager(const std::vector<std::string>& paths, Target& target) {
  return [&paths, &target](size_t output, const std::function<void(OutputFile&)>& fill) {
    const auto file = target.outputs.create_staged(paths[output]);
    fill(*file);
    target.outputs.adopt(*file);
  };
}

}  // namespace pinpoly
