// `stats`: the chosen points are located with their values, and totalled on the GPU or here.
#include "commands/stats/stats.hpp"

#include <set>

#include "commands/stats/totals.hpp"
#include "stats/cpu_reducer.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Kind = expr::FieldName::Kind;

bool is_totals_file(const std::string& path) { return lower_case(path).ends_with(".totals"); }

OutputChoice choose_table(const StatsOptions& options) {
  const std::string& path = options.output;
  if (names_folder(path)) {
    throw UsageError(
        "{}: it is a folder, and stats writes one file for all inputs\n  Name a .csv, .parquet or "
        ".gpkg file with -o.",
        path);
  }
  if (is_totals_file(path)) return {path};
  OutputChoice choice = choose_format(path, options.format);
  if (choice.format->write_table != nullptr) return choice;
  throw UsageError("{}: stats writes a table\n  Name a .csv, .parquet or .gpkg file with -o.",
                   path);
}

class Stats final : public Consumer {
 public:
  /// `counted` says that an earlier attempt has found the categories to be within the limit.
  Stats(const StatsOptions& options, Run& run, Output& output, bool& counted)
      : run_(run),
        output_(output),
        totals_(options),
        on_cpu_(totals_.accumulator),
        counted_(counted) {
    reduction_.accumulator = &totals_.accumulator;
    reduction_.aggregation = {options.match.has_height_ranges(), !options.by.empty(),
                              static_cast<uint32_t>(options.values.size()),
                              !options.percentiles.empty()};
    // The fields are in the order of the aggregation's columns.
    if (reduction_.aggregation.heights) needs.fields.push_back({Kind::filtered_height});
    if (reduction_.aggregation.categories) {
      needs.category_field = needs.fields.size();
      needs.number_categories = [this](const auto& names) {
        // The totals would take much time and memory before the limit shows. So with very many
        // categories this attempt only counts them.
        constexpr size_t kManyCategories = 1 << 21;
        if (totals_.categories() > kManyCategories && !counted_ && run_.can_restart() &&
            !only_counts_.exchange(true))
          totals_.accumulator.discard();
        return totals_.number(names);
      };
      needs.fields.push_back({Kind::named, "--by", options.by});
    }
    for (const std::string& name : options.values) {
      Kind kind = lower_case(name) == "z" && !options.filter.z.empty() ? Kind::height : Kind::named;
      if (lower_case(name) == "hag" && run.terrain) kind = Kind::filtered_height;
      needs.fields.push_back({kind, "--value", name});
    }
    needs.attributes = options.columns.attributes();
    if (output.choice.has_shapes) needs.layer = Needs::Layer::all_shapes;
    needs.unmatched = Needs::Unmatched::dropped;
    needs.order = false;
    needs.device_work = DeviceWork::total;
    needs.reduction = &reduction_;
  }

  void start(const PolygonMatcher& matcher) override {
    matcher_ = &matcher;
    reduction_.rules = matcher.rules();
    reduction_.polygons = matcher.layer().fids.size();
  }

  std::optional<size_t> begin(OpenInput& input) override {
    if (const auto by = needs.category_field;
        by && input.source().fields()[input.fields[*by].value()].type == Field::Type::text)
      totals_.text_categories = true;
    return std::nullopt;
  }

  void consume(ChunkState& state) override {
    if (only_counts_) return;
    on_cpu_.add(matcher_->index().view(),
                reduction_.located(state.slot, state.column_stride, state.coding), state.count);
  }

  void finish(const ScanCounts& all) override {
    counted_ = true;
    if (only_counts_)
      Run::restart("starting again, as the categories of --by are within the limit");
    on_cpu_.drain();
    if (output_.choice.format == nullptr)
      return totals_.write_file(matcher_->layer(), all, run_.report.files, *output_.file);
    run_.report.counts.rows = totals_.write_table(matcher_->layer(), matcher_->original(), output_);
  }

 private:
  Run& run_;
  Output& output_;
  Totals totals_;
  stats::CpuReducer on_cpu_;
  bool& counted_;
  std::atomic<bool> only_counts_{false};
  Reduction reduction_;
  const PolygonMatcher* matcher_ = nullptr;
};

void scan_for_totals(const StatsOptions& options, Run& run) {
  bool counted = false;
  try {
    run.execute([&] {
      Stats consumer(options, run, run.create_output(choose_table(options)), counted);
      run.scan(consumer);
    });
  } catch (const std::bad_alloc&) {
    if (options.by.empty()) throw;
    throw Error(
        "out of memory\n  Each value of --by {} needs some in each polygon. Name a field with "
        "fewer values, or give fewer --value and --percentile.",
        options.by);
  }
}

void add_up_totals(const StatsOptions& options, Run& run) {
  Output& output = run.create_output(choose_table(options), options.resume);
  require_usage(
      output.choice.format != nullptr && !options.dry_run,
      "totals can only be added up into a table\n  Name a .csv, .parquet or .gpkg file with -o.");
  const PolygonLayer layer = run.read_layer({.attributes = options.columns.attributes()});
  Totals totals(options);
  totals.read_files(layer, run.report.files, run.warnings);
  for (const JobFile& file : run.report.files) run.report.counts += file.counts;
  run.report.counts.rows = totals.write_table(layer, layer.polygons, output);
  run.commit_output();
}

}  // namespace

void StatsOptions::validate() {
  RunOptions::validate(true);
  require_usage(values.size() <= stats::kMostValues, "stats takes at most 255 values");
  figure_names();
}

std::vector<std::string> StatsOptions::figure_names() const {
  std::vector<std::string> names;
  if (!by.empty()) names.push_back(by);
  names.emplace_back("count");
  for (const std::string& value : values) {
    for (const char* figure : {"min", "max", "mean", "sum", "std"})
      names.push_back(value + '_' + figure);
    for (const double percent : percentiles) names.push_back(fmt::format("{}_p{}", value, percent));
  }
  std::set<std::string> taken;
  for (const std::string& name : names) {
    if (!taken.insert(lower_case(name)).second)
      throw UsageError(
          "two columns would be named '{}'\n  Give each --value and --percentile once.", name);
  }
  return names;
}

void summarise(const StatsOptions& options, Run& run) {
  const auto holds_totals = [](const JobFile& file) { return is_totals_file(file.input->path()); };
  if (std::ranges::any_of(run.report.files, holds_totals)) {
    add_up_totals(options, run);
  } else {
    scan_for_totals(options, run);
  }
  const Counts& counts = run.report.counts;
  run.report.outcome = run.report.share(counts.matched, "matched");
  if (counts.rows > 0) run.report.outcome += ", giving " + counted(counts.rows, "row") + ',';
}

}  // namespace pinpoly
