#include "jobs/conversion.hpp"

#include <filesystem>

#include "io/csv/csv_sink.hpp"
#include "io/las/las_sink.hpp"
#include "jobs/results.hpp"

namespace pinpoly {
namespace {

class TableConversion final : public Conversion {
 public:
  TableConversion(const ClassifyPlan& plan, csv::Opening opening, Warnings& warnings)
      : plan_(&plan), warnings_(&warnings), source_(std::move(opening), {plan.x, plan.y}) {}

  PointSource& source() noexcept override { return source_; }

  std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer, OutputFile& out,
                                       Outputs& /*outputs*/) override {
    return std::make_unique<csv::CsvSink>(source_, result_columns(*plan_, layer, *warnings_),
                                          plan_->formula_guard, out);
  }

 private:
  const ClassifyPlan* plan_;
  Warnings* warnings_;
  csv::CsvSource source_;
};

class LidarConversion final : public Conversion {
 public:
  LidarConversion(const ClassifyPlan& plan, Format output, Warnings& warnings)
      : plan_(&plan), warnings_(&warnings), output_(output), source_(plan.points, warnings) {}

  PointSource& source() noexcept override { return source_; }

  std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer, OutputFile& out,
                                       Outputs& outputs) override {
    if (!out.seekable())
      throw UsageError(
          "{}: LAS and LAZ cannot be written to a pipe or a device\n  Name a file with -o.",
          out.name());
    const laz::PointFormat format = las::output_format(source_.file(), plan_->point_format);
    auto sink = std::make_unique<las::LasSink>(source_, container(), format,
                                               lidar_edits(*plan_, layer, format, *warnings_), out);
    const std::string stem = without_extension(out.name());
    if (!sink->legend().empty()) write_legend(sink->legend(), outputs.create(stem + ".legend.csv"));
    carry_waveforms(stem, outputs);
    return sink;
  }

 private:
  las::Container container() const noexcept {
    if (output_ == Format::las) return las::Container::las;
    return output_ == Format::copc ? las::Container::copc : las::Container::laz;
  }

  void write_legend(const std::vector<las::ExtraBytesPlan::Code>& legend, OutputFile& file) const {
    const auto cell = [&](const std::string& text) {
      return csv::quoted(plan_->formula_guard ? csv::guarded(text) : text, ',');
    };
    std::string table = "field,code,value\n";
    for (const auto& row : legend)
      table += fmt::format("{},{},{}\n", cell(row.field), row.code, cell(row.text));
    file.append(bytes_of(table));
  }

  /// Readers find external waveforms by the point file's name, so they follow it to its new one.
  void carry_waveforms(const std::string& stem, Outputs& outputs) const {
    const las::LasFile& file = source_.file();
    if (file.layout.format.wave == 0 ||
        (file.header.get(las::field::kGlobalEncoding) & las::Header::kExternalWaveforms) == 0) {
      return;
    }
    bool found = false;
    for (const char* extension : {".wdp", ".WDP", ".wdz"}) {
      const std::string from = without_extension(file.name()) + extension;
      std::error_code missing;
      if (!std::filesystem::exists(from, missing)) continue;
      found = true;
      if (std::filesystem::equivalent(from, stem + extension, missing)) continue;
      const InputFile waveforms(from);
      outputs.create(stem + extension).append(waveforms, 0, waveforms.size());
    }
    if (!found) {
      warnings_->add(
          "{}: its waveforms should be in {}.wdp, which is missing\n  The points keep their "
          "references. Put that file beside the output as {}.wdp.",
          file.name(), without_extension(file.name()), stem);
    }
  }

  const ClassifyPlan* plan_;
  Warnings* warnings_;
  Format output_;
  las::LasSource source_;
};

}  // namespace

std::unique_ptr<Conversion> Conversion::open(const ClassifyPlan& plan, Format output,
                                             Warnings& warnings) {
  if (is_lidar_file(plan.points)) {
    if (output == Format::csv) {
      throw UsageError(
          "{}: lidar is written only as LAS or LAZ\n  Name a .las or .laz file with -o.",
          plan.points);
    }
    if (!plan.x.empty() || !plan.y.empty()) {
      throw UsageError("--x and --y choose a table's columns, but {} is lidar", plan.points);
    }
    return std::make_unique<LidarConversion>(plan, output, warnings);
  }
  csv::Opening opening(plan.points);
  if (output != Format::csv) {
    throw UsageError("{}: a table is written only as CSV\n  Name a .csv file with -o.",
                     opening.input.name());
  }
  if (plan.edits_points() || plan.point_format) {
    throw UsageError(
        "classes, flags and point formats belong to LAS, but {} is a table\n  Use --field to copy "
        "an attribute to its rows.",
        opening.input.name());
  }
  return std::make_unique<TableConversion>(plan, std::move(opening), warnings);
}

}  // namespace pinpoly
