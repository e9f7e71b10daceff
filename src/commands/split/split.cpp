// `split`: all inputs share one set of files, unless the template has {input}.
#include "commands/split/split.hpp"

#include "commands/point_writer.hpp"
#include "commands/split/files.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"
#include "terrain/frame.hpp"

namespace pinpoly {
namespace {

/// Few, because GDAL opens several files for one output.
constexpr size_t kMostOpenOutputs = 32;
constexpr const char* kWideMargin = "--margin is wider than the squares of --grid";

/// Whether {input} stands for the input, and not for an attribute of that name.
bool names_each_input(const NameTemplate& pattern, LayerQuery query) {
  if (!pattern.names_input()) return false;
  const auto status = status_of(query.path);
  if (!status || status->kind == FileStatus::Kind::other) return true;
  query.fields = {"input"};
  query.takes_paths = query.sample_only = true;
  try {
    Warnings later;
    read_polygons(query, later);
    return false;
  } catch (const Error&) {
    return true;
  }
}

class Split final : public Consumer {
 public:
  Split(const SplitOptions& options, Run& run)
      : options_(options), run_(run), pattern_(options.output, options.grid.value > 0) {
    needs.use_any_polygons(run.selection);
    needs.changes_rows = options.margin.value > 0;
    needs.needs_position = true;
    needs.attributes = pattern_for(JobFile{}).fields();
    needs.attributes.push_back(options.columns.id);
    needs.unmatched = Needs::Unmatched::dropped;
    needs.rows = RowSelection::subset;
    needs.output = [this](const JobFile& file) {
      Input& input = *file.input;
      const bool is_folder = options_.output.find('{') == std::string::npos;
      const std::string name =
          (is_folder ? joined(options_.output, "{polygon_id}") : options_.output) +
          added_extension(input);
      OutputChoice choice = choose_format(name, options_.format, &input.format(), input.path());
      require_suitable(options_, input, choice);
      choice.path = run_.per_input ? options_.outputs_of(file) : options_.output;
      choice.many = true;
      choice.folder = options_.output_folder;
      choice.pattern = pattern_for(file).wildcards(choice.folder) + added_extension(input);
      return choice;
    };
  }

  void start(const Query& query) override {
    layer_ = &query.polygons().layer();
    ids_ = options_.columns.ids(*layer_);
    const auto writing = write_options(run_, needs.rows);
    writing->has_margins = options_.margin.value > 0;
    writing_ = writing;
    if (run_.per_input) {
      earlier_ = std::make_shared<std::vector<std::string>>(
          list_outputs(options_.output_folder, options_.output));
    } else {
      shared_ = files_for(*run_.first, *run_.shared_output(), run_.memory() / 2);
    }
  }

  std::optional<size_t> begin(OpenInput& input) override {
    if (run_.per_input) {
      input.own_output = run_.create_own_output(input);
      input.own_output->earlier = earlier_;
      // Each thread may be writing one input's files, while the scan fills the next.
      input.state = files_for(input, *input.own_output, run_.memory() / 2 / (thread_count() + 1));
    }
    RowStore& store = files_of(input).store();
    store.attach(input.source());
    return store.chunk_size();
  }

  void consume(ChunkState& state) override { files_of(*state.input).consume(state); }
  void place(ChunkState& state) override { files_of(*state.input).place(state); }

  void end(OpenInput& input) override {
    if (!run_.per_input) return;
    const size_t at_once =
        std::max<size_t>(most_at_once() / std::min(run_.pending.size(), thread_count()), 1);
    const std::vector<std::string> paths = files_of(input).write(options_.keep_empty, at_once);
    input.state.reset();
    for (const std::string& path : paths) {
      const std::scoped_lock lock(mutex_);
      if (!written_.insert(path).second)
        throw Error("{}: two inputs would get this name\n  Give {{input}} a whole name or folder.",
                    path);
    }
    input.file->outputs = paths.size();
    run_.publish_own_output(input);
  }

  void finish(const ScanCounts& /*all*/) override {
    if (shared_) run_.report.outputs = shared_->write(options_.keep_empty, most_at_once()).size();
  }

 private:
  using Files = std::shared_ptr<SplitFiles>;

  static size_t most_at_once() {
    return std::min({thread_count(), kMostOpenOutputs, 2 * most_open_at_once()});
  }

  NameTemplate pattern_for(const JobFile& file) const {
    return run_.per_input ? pattern_.for_input(without_extension(file.relative)) : pattern_;
  }

  Files files_for(const OpenInput& input, Output& output, size_t budget) {
    const SplitGrid grid = grid_for(input.info);
    Warnings repeated;  // Every input's names would give the same warning.
    SplitNames names = pattern_for(*input.file)
                           .names(*layer_, ids_, added_extension(*input.file->input),
                                  named_.exchange(true) ? repeated : run_.warnings);
    output.files.stage_within(options_.output_folder.empty() ? "." : options_.output_folder);
    return std::make_shared<SplitFiles>(output, output.start_store(input.records, writing_),
                                        std::move(names), grid, budget);
  }

  SplitFiles& files_of(const OpenInput& input) const {
    return shared_ ? *shared_ : *std::any_cast<const Files&>(input.state);
  }

  /// The grid in the unit of the output's CRS.
  SplitGrid grid_for(const SourceInfo& input) const {
    Unit unit;
    if (options_.grid.unit || options_.margin.unit) {
      const std::string& target = options_.conversion.crs;
      const auto crs = optional_crs(target.empty() ? input.crs : target, input.name);
      if (!crs) terrain::warn_of_no_crs(input.name, input.crs_lack, run_.warnings);
      unit.metres = crs ? crs->metres_per_unit() : 1;
    }
    const SplitGrid grid{options_.grid.in(unit), options_.margin.in(unit)};
    require_usage(grid.margin <= grid.size, kWideMargin);
    return grid;
  }

  /// A template without an extension gets that of `--format`, or else the input's own.
  std::string added_extension(Input& input) const {
    if (name_of(pattern_.ending()).find('.') != std::string::npos) return "";
    if (!options_.format.empty()) return extension_for(options_.format);
    if (input.path() == "-" || input.format().partitioned)
      return std::string(input.format().usual_extension);
    const std::string name = name_of(input.path());
    return name.substr(without_extension(name).size());
  }

  const SplitOptions& options_;
  Run& run_;
  NameTemplate pattern_;

  const PolygonLayer* layer_ = nullptr;
  Column ids_;
  Output::Options writing_;
  std::atomic<bool> named_{false};
  Files shared_;
  // If each input has its own files:
  std::shared_ptr<const std::vector<std::string>> earlier_;
  std::mutex mutex_;
  std::unordered_set<std::string> written_;
};

}  // namespace

void SplitOptions::validate() {
  require_usage(grid.value > 0 || !polygons.query.path.empty(),
                "--polygons is required\n  Name a file or give WKT with -p, or split by squares "
                "with --grid.");
  if (grid.unit.has_value() == margin.unit.has_value())
    require_usage(margin.in({}) <= grid.in({}), kWideMargin);
  const NameTemplate pattern(output, grid.value > 0);
  RunOptions::validate(pattern.for_input("").names_polygons() || !columns.id.empty());
  outputs = Outputs::many;
  output_folder = pattern.folder();
  if (!names_each_input(pattern, polygons.query)) return;
  outputs_of = [pattern](const JobFile& file) {
    return pattern.for_input(without_extension(file.relative)).text();
  };
}

void split(const SplitOptions& options, Run& run) {
  run.execute([&] {
    Split consumer(options, run);
    run.scan(consumer);
  });
  Report& report = run.report;
  const char* verb = options.polygons.query.path.empty() ? "chosen" : "matched";
  report.outcome = fmt::format("{}, giving {},", report.share(report.counts.matched, verb),
                               counted(report.outputs, "file"));
}

}  // namespace pinpoly
