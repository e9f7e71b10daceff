// `split`: each matched row is set aside for its outputs, which are written after the scan.
#include "commands/split/split.hpp"

#include <algorithm>

#include "commands/point_writer.hpp"
#include "commands/split/names.hpp"
#include "commands/split/spool.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr size_t kPairsAtOnce = 1 << 18;
/// Few, because GDAL opens several files for one output.
constexpr size_t kMostOpenOutputs = 32;

class Split final : public Consumer {
 public:
  Split(const SplitOptions& options, Run& run)
      : options_(options), run_(run), pattern_(options.output) {
    needs.attributes = pattern_.fields();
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
      require_writable(input, choice);
      choice.path = options_.output;
      choice.many = true;
      choice.pattern = pattern_.wildcards() + added_extension(input);
      choice.folder = options_.output_folder;
      return choice;
    };
  }

  void start(const Query& query) override {
    const PolygonMatcher& matcher = query.polygons();

    names_ = pattern_.names(matcher.layer(), options_.columns.ids(matcher.layer()),
                            added_extension(*run_.first->file->input), run_.warnings);
    Output& output = *run_.shared_output();
    for (const std::string& path : names_.paths) output.files.check(path);
    output.files.stage_within(options_.output_folder.empty() ? "." : options_.output_folder);
    store_ = &output.start(run_.first->records, write_options(options_, needs.rows), names_.paths);
    spool_ = std::make_unique<Spool>(*store_, names_.paths.size(), run_.memory() / 2,
                                     [&] { return output.files.create_scratch(); });
    latest_point_.assign(names_.paths.size(), UINT64_MAX);
  }

  std::optional<size_t> begin(OpenInput& /*input*/) override { return store_->chunk_size(); }

  void consume(ChunkState& state) override {
    if (state.keep_matched(true) == 0) return;
    state.state = store_->pick(*state.chunk, state.kept);
    state.pairs.start(state.evaluation, state);
    state.pairs.advance(kPairsAtOnce);
  }

  void place(ChunkState& state) override {
    if (state.kept.empty()) return;
    const uint32_t first_row = spool_->hold(std::move(state.state), state.kept.size());
    uint32_t row = 0;
    for (PairList& pairs = state.pairs;; pairs.advance(kPairsAtOnce)) {
      for (size_t i = 0; i < pairs.ids.size(); ++i) {
        if (pairs.ids[i] == kNoPolygon) continue;
        row += state.kept[row] == pairs.points[i] ? 0 : 1;
        // A point in two polygons of one output goes there once.
        const uint32_t output = names_.output_of[pairs.ids[i]];
        if (std::exchange(latest_point_[output], points_ + row) == points_ + row) continue;
        spool_->send(first_row + row, output);
        ++state.counts.rows;
      }
      if (spool_->full()) spool_->spill(!pairs.done());
      if (pairs.done()) break;
    }
    points_ += state.kept.size();
  }

  void finish(const ScanCounts& /*all*/) override {
    spool_->seal();
    std::atomic<size_t> next{0};
    std::atomic<size_t> written{0};
    const auto write = [&](size_t output) {
      // A file from an earlier run must not keep points that are no longer its own.
      if (!spool_->has_rows(output) && !options_.keep_empty && !status_of(names_.paths[output]))
        return;
      store_->write(output, spool_->pieces(output));
      ++written;
    };
    parallel_for(std::min({thread_count(), kMostOpenOutputs, 2 * most_open_at_once()}),
                 [&](size_t) {
                   for (size_t output = next++; output < names_.paths.size(); output = next++)
                     isolated_for(1, [&](size_t) { write(output); });
                 });
    run_.report.outputs = written;
  }

 private:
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

  SplitNames names_;
  RowStore* store_ = nullptr;
  std::unique_ptr<Spool> spool_;
  uint64_t points_ = 0;                 ///< The matched points so far.
  std::vector<uint64_t> latest_point_;  ///< The last of those that went to each output.
};

}  // namespace

void SplitOptions::validate() {
  RunOptions::validate(true);
  outputs = Outputs::many;
  output_folder = NameTemplate(output).folder();
}

void split(const SplitOptions& options, Run& run) {
  run.execute([&] {
    Split consumer(options, run);
    run.scan(consumer);
  });
  Report& report = run.report;
  report.outcome = fmt::format("{}, giving {},", report.share(report.counts.matched, "matched"),
                               counted(report.outputs, "file"));
}

}  // namespace pinpoly
