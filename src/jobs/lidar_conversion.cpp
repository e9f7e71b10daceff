#include <filesystem>

#include "io/csv/dialect.hpp"
#include "io/las/las_sink.hpp"
#include "jobs/conversion.hpp"
#include "jobs/results.hpp"

namespace pinpoly {
namespace {

class LidarConversion final : public Conversion {
 public:
  explicit LidarConversion(const ConversionContext& context)
      : plan_(context.plan),
        warnings_(context.warnings),
        output_(context.output->format),
        out_(context.file),
        outputs_(context.outputs),
        source_(plan_->points, *warnings_) {}

  PointSource& source() noexcept override { return source_; }

  std::unique_ptr<PointSink> make_sink(const PolygonLayer& layer) override {
    OutputFile& out = *out_;
    Outputs& outputs = *outputs_;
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
  OutputFile* out_;
  Outputs* outputs_;
  las::LasSource source_;
};

}  // namespace

std::unique_ptr<Conversion> open_lidar_conversion(const ConversionContext& context) {
  return std::make_unique<LidarConversion>(context);
}

}  // namespace pinpoly
