#include "io/csv/dialect.hpp"
#include "io/file/paths.hpp"
#include "io/las/las_sink.hpp"
#include "io/las/subset_sinks.hpp"
#include "jobs/conversion.hpp"

namespace pinpoly {
namespace {

class LidarConversion final : public Conversion {
 public:
  explicit LidarConversion(Route own_route)
      : Conversion(std::move(own_route)), source_(route().path, warnings()) {}

  PointSource& source() noexcept override { return source_; }

  std::unique_ptr<PointSink> make_sink(const Results& results, Target& target) override {
    OutputFile& out = *target.file;

    carry_waveforms(out.name(), target.outputs);
    if (plan().verb == Verb::clip) return las::make_subset_sink(source_, container(), out);
    const laz::PointFormat format = las::output_format(source_.file(), plan().point_format);
    const las::Edits edits = results.lidar_edits(route().path, format);
    auto sink = route().merging
                    ? las::make_merging_sink(source_, container(), format, edits, out)
                    : std::make_unique<las::LasSink>(source_, container(), format, edits, out);
    const auto& legend =
        las::ExtraBytesPlan(source_.file(), *edits.columns, edits.id_name).addition->legend;
    if (!legend.empty() && target.choice.path == "-")
      throw UsageError(
          "text in LAS needs a legend beside the file, which a pipe cannot carry\n  Name a file "
          "with -o, or copy fields that are numbers.");
    if (!legend.empty())
      write_legend(legend, target.outputs.create(without_extension(out.name()) + ".legend.csv"));
    return sink;
  }

  std::unique_ptr<RowStore> make_store(const std::vector<std::string>& paths,
                                       Target& target) override {
    return las::make_row_store(source_, container(), [&](size_t output, const auto& fill) {
      stager(paths, target)(output, fill);
      carry_waveforms(paths[output], target.outputs);
    });
  }

 private:
  void join(Conversion& lead) override {
    source_.merge_into(static_cast<LidarConversion&>(lead).source_, warnings());
  }

  las::Container container() const noexcept {
    if (route().output.format == Format::las) return las::Container::las;
    return route().output.format == Format::copc ? las::Container::copc : las::Container::laz;
  }

  void write_legend(const std::vector<las::ExtraBytesPlan::Code>& legend, OutputFile& file) const {
    const auto cell = [&](const std::string& text) {
      return csv::quoted(plan().formula_guard ? csv::guarded(text) : text, ',');
    };
    std::string table = "field,code,value\n";
    for (const auto& row : legend)
      table += fmt::format("{},{},{}\n", cell(row.field), row.code, cell(row.text));
    file.append(bytes_of(table));
  }

  /// Readers find external waveforms by the point file's name, so they follow it to its new one.
  void carry_waveforms(const std::string& output, OutputSet& outputs) const {
    const las::LasFile& file = source_.file();
    if (file.layout.format.wave == 0 ||
        (file.header.get(las::field::kGlobalEncoding) & las::Header::kExternalWaveforms) == 0) {
      return;
    }
    if (route().output.path == "-")
      return warnings().add(
          "{}: its waveforms are in a file of their own, which a pipe does not carry", file.name());
    bool found = false;
    for (const char* extension : {".wdp", ".WDP", ".wdz"}) {
      const std::string from = without_extension(file.name()) + extension;
      const std::string to = without_extension(output) + extension;
      if (!status_of(from)) continue;
      found = true;
      if (resolved(from) == resolved(to)) continue;
      const InputFile waveforms(from);
      const auto copy = outputs.create_staged(to);
      copy->append(waveforms, 0, waveforms.size());
      outputs.adopt(*copy);
    }
    if (!found) {
      warnings().add(
          "{}: its waveforms should be in {}.wdp, which is missing\n  The points keep their "
          "references. Put that file beside the output as {}.wdp.",
          file.name(), without_extension(file.name()), without_extension(route().output.path));
    }
  }

  las::LasSource source_;
};

}  // namespace

std::unique_ptr<Conversion> open_lidar_conversion(Route route) {
  return std::make_unique<LidarConversion>(std::move(route));
}

}  // namespace pinpoly
