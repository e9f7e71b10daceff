#include "batch/run.hpp"

#include <algorithm>

#include "match/near_inputs.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Status = JobFile::Status;

/// Unwinds an attempt whose result cannot stand.
struct Restart {
  const char* reason;
};

/// Names a layer that is given as text, for messages.
void name_text(LayerOptions& layer, const std::string& flag) {
  if (layer.query.name.empty() && is_polygon_text(layer.query.path))
    layer.query.name = "the text of " + flag;
  layer.match.in_points_crs = !layer.query.name.empty();
}

/// `inputs` has the input of each output so far.
void claim_output(std::map<std::string, std::string>& inputs, JobFile& file, std::string output) {
  file.output = std::move(output);
  const auto [other, fresh] = inputs.try_emplace(file.output, file.input->path());
  if (fresh) return;
  throw UsageError("{} and {} would both be written to {}\n  Rename one, or run them apart.",
                   other->second, file.input->path(), file.output);
}

}  // namespace

bool RunOptions::writes_folder() const {
  return outputs == Outputs::one_or_per_input && names_folder(output);
}

void RunOptions::validate(bool needs_polygons) {
  const MatchOptions& match = polygons.match;
  require_usage(
      !polygons.query.path.empty() || !(needs_polygons || match.nearest || match.has_buffer() ||
                                        filter.has_height_ranges() || !polygons.test.empty()),
      "--polygons is required\n  Name a file or give WKT with -p, or a box with --bbox.");
  if (const std::optional<Length> low = filter.z_min, high = filter.z_max; low && high) {
    require_usage(low->unit.has_value() != high->unit.has_value() || low->in({}) <= high->in({}),
                  "--z-min is above --z-max");
  }
  require_usage(
      !is_remote(output) || !output.starts_with("http"),
      "a web server cannot take an output\n  Name an s3://, gs:// or az:// path, or a local one.");
  require_usage(!skip_empty || names_folder(output),
                "--skip-empty is for a folder of outputs\n  End the name after -o with a /.");
  size_t pipes = std::ranges::count(points, "-") + std::ranges::count(points, "@-") > 0 ? 1 : 0;
  for (const LayerOptions& layer : others) pipes += layer.query.path == "-" ? 1 : 0;
  require_usage(pipes + (polygons.query.path == "-" ? 1 : 0) <= 1,
                "standard input is named twice\n  Save one of the two to a file.");
  name_text(polygons, "-p");
  for (LayerOptions& other : others) {
    name_text(other, "--with " + other.name);
    // With no other use for the points' own coordinates, they are those of the first layer.
    const bool uses_own =
        !polygons.query.path.empty() ||
        std::ranges::any_of(others, [](const auto& one) { return one.columns.empty(); });
    if (uses_own || !read.columns.empty()) continue;
    std::tie(read.columns.x, read.columns.y, read.columns.geometry) =
        std::tie(other.columns.x, other.columns.y, other.columns.geometry);
    other.columns = {};
  }
  engine.validate();
}

std::string path_in_folder(const RunOptions& options, const JobFile& file) {
  if (file.input->path() == "-")
    throw UsageError("standard input has no name to give the output in {}\n  Name a file with -o.",
                     options.output);
  return joined(options.output, options.format.empty() ? file.relative
                                                       : without_extension(file.relative) +
                                                             extension_for(options.format));
}

Run::Run(const RunOptions& own_options, const Callbacks& callbacks)
    : Job(own_options, callbacks, !own_options.files.trace.empty()),
      options(own_options),
      report{.command = options.command, .output = options.output, .dry_run = options.dry_run},
      run_files_(protected_files, options.files.overwrite || options.resume) {
  for (const LayerOptions& layer : selection.layers) protected_files.add({layer.query.path});
  for (JobFile& file : find_inputs(options, *this)) {
    const bool own = options.shards_outputs ||
                     stable_hash(file.relative) % options.shard.count == options.shard.number;
    (own ? report.files : other_shards).push_back(std::move(file));
  }
  if (report.files.empty()) explain("this shard has no file");
  report.batch = batch;
  if (options.writes_folder()) name_outputs();
  if (options.outputs_of) name_templates();
  for (const std::string& path : {options.files.report, options.files.trace}) {
    if (path.empty() || resolved(path) != resolved(report.output)) continue;
    throw UsageError("{}: two outputs have this name", path == "-" ? "standard output" : path);
  }
  report_file_ = run_files_.create_if_named(options.files.report);
  trace_file_ = run_files_.create_if_named(options.files.trace);
}

void Run::name_outputs() {
  per_input = batch;
  if (!batch && !is_folder(report.files.front().input->path()))
    report.output = path_in_folder(options, report.files.front());
  std::map<std::string, std::string> inputs;
  for (JobFile& file : std::span(report.files).first(batch ? report.files.size() : 0))
    claim_output(inputs, file, path_in_folder(options, file));
  if (!batch || report.files.empty()) return;
  std::set<std::string> patterns;
  std::set<std::string> own;
  for (const auto* shard : {&report.files, &other_shards}) {
    for (const JobFile& file : *shard) {
      const std::string& path = *own.insert(path_in_folder(options, file)).first;
      // A data set that is a folder has its own check.
      if (format_named(path)) patterns.insert('*' + path.substr(without_extension(path).size()));
    }
  }
  warn_of_earlier_outputs(options.output, list_outputs(options.output, "*"), patterns, own,
                          protected_files, warnings);
}

void Run::name_templates() {
  per_input = true;
  std::map<std::string, std::string> inputs;
  for (auto* shard : {&report.files, &other_shards}) {
    for (JobFile& file : *shard) claim_output(inputs, file, options.outputs_of(file));
  }
}

/// A folder of outputs always gets a log, so that a run that was not meant to fail can be resumed.
void Run::open_log() {
  const bool many = options.outputs == RunOptions::Outputs::many;
  if (per_input)
    return void(log_.emplace(many ? options.output_folder : options.output, options, *this));
  if (!options.resume) return;
  require_usage(report.output != "-" && std::ranges::count(options.points, "-") == 0,
                "--resume compares files, and cannot work with a pipe");
  origin_ = log_.emplace(many ? options.output_folder : folder_of(report.output), options, *this)
                .origin(report.files);
}

void Run::execute(const std::function<void()>& attempt) {
  open_log();
  if (const auto counts =
          log_ && !per_input ? log_->current(report.output, origin_) : std::nullopt) {
    report.counts = *counts;
    for (JobFile& file : report.files) file.status = Status::skipped;
    return require_matches();
  }
  while (true) {
    try {
      attempt();
      break;
    } catch (const Restart& restart) {
      explain(restart.reason);
    } catch (const OtherColumns&) {
      if (std::exchange(joins_text, true)) throw;
      explain("starting again with the text as tables, as the inputs' columns differ");
    } catch (const WrongTypes& error) {
      may_guess_types = false;
      explain(fmt::format("starting again: {}", error.what()));
    } catch (const GpuError& error) {
      if (!can_restart() || !backends.give_up(error)) throw;
    }
    publisher_.reset();
    output_.reset();
    first.reset();
    surveyed_ = false;
  }
  if (per_input || options.dry_run) {
    report.counts = {};
    for (const JobFile& file : report.files) report.counts += file.counts;
    report.outputs = 0;
    for (const JobFile& file : report.files)
      report.outputs += file.status == Status::done && file.has_output ? file.outputs : 0;
  }
  if (!options.dry_run && (per_input || output_)) require_matches();
  commit_output();
}

void Run::require_matches() const {
  const Counts& counts = report.counts;
  if (!options.min_matched ||
      static_cast<double>(counts.matched) / static_cast<double>(counts.points) >=
          *options.min_matched ||
      *options.min_matched == 0 || report.files.empty())
    return;
  throw Error(
      "only {}, and --min-matched asks for {:g}%\n  {}Check the layers and their CRS, as `pinpoly "
      "preview` shows them.",
      report.share(counts.matched, "matched"), 100 * *options.min_matched,
      per_input ? "Each file's output has been written. " : "");
}

bool Run::writes_to_pipe() const {
  return output_ && output_->file != nullptr && !output_->file->seekable();
}

bool Run::can_restart() const {
  return (batch || report.files.empty() || !report.files.front().input->opens_once()) &&
         (!writes_to_pipe() || output_->file->size() == 0);
}

void Run::restart(const char* reason) { throw Restart{reason}; }

bool Run::may_replace(const std::string& path) const {
  return options.files.overwrite || (log_ && log_->knows(path));
}

Output& Run::create_output(OutputChoice choice, bool overwrite) {
  for (JobFile& file : report.files) file.output = choice.path;
  overwrite = overwrite || may_replace(choice.path);
  output_ = std::make_unique<Output>(std::move(choice), protected_files, overwrite, options.dry_run,
                                     warnings);
  return *output_;
}

std::unique_ptr<Output> Run::create_own_output(const OpenInput& input) {
  return std::make_unique<Output>(input.output, protected_files, may_replace(input.output.path),
                                  false, warnings);
}

/// An earlier file of the same name is still replaced, or it would keep points that are not its
/// own.
bool Run::discard_if_empty(Output& output, const Counts& counts) const {
  if (!options.skip_empty || counts.rows > 0 || status_of(output.choice.path)) return false;
  output.discard();
  return true;
}

void Run::publish_own_output(OpenInput& input) {
  input.own_output->finish();
  input.file->has_output = !discard_if_empty(*input.own_output, input.counts);
  publisher_.value().add(
      {std::move(input.own_output), input.file->origin, input.counts, input.file, input.started});
}

void Run::commit_output() {
  if (!output_ || options.dry_run) return;
  run_files_.protect({});
  output_->files.protect({});
  const bool discarded = discard_if_empty(*output_, report.counts);
  // An output that lacks a failed input is never up to date.
  Finished finished{std::move(output_), report.count(Status::failed) == 0 ? origin_ : "",
                    report.counts};
  commit({&finished, 1}, log_ ? &*log_ : nullptr, *this);
  if (options.outputs != RunOptions::Outputs::many) report.outputs = discarded ? 0 : 1;
  for (JobFile& file : report.files) {
    file.has_output = !discarded;
    if (file.status == Status::pending) file.status = Status::done;
  }
}

void Run::skip_if_current(JobFile& file) {
  ResumeLog& log = log_.value();
  file.origin = log.origin({&file, 1});
  if (const auto counts = log.current(file.output, file.origin)) {
    file.counts = *counts;
    file.has_output = !options.skip_empty || counts->rows > 0 || status_of(file.output);
    file.status = Status::skipped;
  } else if (!is_folder(file.input->path())) {
    OutputSet(protected_files, may_replace(file.output)).check(file.output);
  }
}

/// Wrong usage that leaves no input ends the run. Otherwise it is the failure of some files.
void Run::report_wrong_usage() {
  const bool none_left = stopping || report.count(Status::failed) == report.files.size();
  for (JobFile& file : report.files) {
    if (!std::exchange(file.wrong_usage, false)) continue;
    if (none_left) throw UsageError("{}", file.error);
    fail(file, file.error);
  }
}

bool Run::survey(Consumer& consumer) {
  const Needs& needs = consumer.needs;
  if (!std::exchange(surveyed_, true)) {
    pending.clear();
    for (JobFile& file : report.files) {
      if (file.status == Status::pending && !file.unopened) pending.push_back(&file);
    }
    merging = !per_input && report.files.size() > 1;
    // A single input's output is refused before the input is read, which may take long.
    if (needs.output && !batch) create_output(needs.output(report.files.front()));
    may_guess_types &= !batch && !options.dry_run && !writes_to_pipe();
    pinpoly::survey(*this, pending, needs, [&](JobFile& file) {
      if (per_input) skip_if_current(file);
    });
    report_wrong_usage();
    if (needs.output && batch && first) create_output(first->output);
    if (output_) output_->files.protect({});
    if (options.dry_run) describe_plan(consumer);
  }
  // A shard without files still writes an empty summary.
  if (stopping || (pending.empty() && !report.files.empty())) output_.reset();
  return !options.dry_run && !stopping && (output_ || !pending.empty());
}

void Run::describe_plan(Consumer& consumer) {
  std::string& text = report.plan_text;
  std::deque<PolygonLayer> samples;
  std::vector<const PolygonLayer*> layers;
  for (size_t i = 0; i < selection.layers.size(); ++i) {
    const PolygonLayer& layer =
        *layers.emplace_back(&samples.emplace_back(layers_.read(i, consumer.needs, true)));
    if (layer.path.empty()) continue;
    text += fmt::format("{:<9} {}: {}, {}\n", i == 0 ? "polygons" : selection.layers[i].name,
                        layer.path, counted(layer.features, "feature"), describe(layer.crs));
  }
  note_polygons(samples.front());
  Warnings of_samples;
  if (!pending.empty()) compile(*this, pending, layers, consumer, of_samples);
  for (JobFile* file : pending) file->counts.points = file->info.points.value_or(0);
  for (const JobFile& file : report.files) {
    text +=
        file.status == Status::failed
            ? fmt::format("fail      {}\n", file.error.substr(0, file.error.find('\n')))
            : fmt::format("{:<10}{} -> {} ({})\n",
                          file.status == Status::skipped ? "skip" : options.command,
                          file.input->path(), file.output, counted(file.counts.points, "point"));
  }
}

PolygonLayer Run::read_layer(const Needs& needs) {
  PolygonLayer layer = layers_.read(0, needs, false);
  note_polygons(layer);
  return layer;
}

void Run::note_polygons(const PolygonLayer& layer) {
  if (output_) output_->files.protect({});
  report.polygons = layer.features;
  report.polygons_indexed = options.dry_run ? 0 : report.polygons - layer.left_out;
}

void Run::load_terrain(const Needs& needs, const ScanCost& cost) {
  if (!terrain || terrain_tiles || needs.device_work == DeviceWork::columns ||
      cost.laz_points == 0 || !backends.expects_gpu())
    return;
  std::vector<Box> boxes;
  for (const JobFile* file : pending) {
    if (const auto box = header_bounds(file->info); box && file->gpu_can_decode)
      boxes.push_back(*box);
  }
  terrain_tiles = timed("terrain", [&] {
    return terrain::HeightTiles::read(terrain->description(), boxes, memory(), warnings);
  });
  if (!terrain_tiles)
    explain("the CPU looks heights up, as the terrain under the inputs exceeds --memory");
}

void Run::report_tallies(const Query& query) {
  ScanCounts all{.tallies = std::vector<uint64_t>(query.tallies())};
  for (const JobFile& file : report.files) all.add_tallies(file.tallies);
  // What the other files of the job would have added is not known.
  const bool is_whole = report.count(Status::skipped) == 0 && !report.files.empty();
  report.layers.clear();
  report.rules.clear();
  for (size_t i = 1; i < query.layers; ++i) {
    const PolygonLayer& layer = query.matchers[i]->layer();
    const std::string& name = selection.layers[i].name;
    report.layers.push_back({name, all.tallies[Query::kFirstLayer + i]});
    if (report.layers.back().points > 0 || !is_whole) continue;
    warnings.add(
        "the layer {0} gives no point a shape\n  {1} covers {2}; {3}. If that is wrong, name its "
        "CRS with --{0}.crs.",
        name, layer.path, describe(layer.extent), describe(layer.crs));
  }
  for (size_t i = 0; i < query.rules.size(); ++i) {
    const std::string text = query.rules[i].place.text();
    if (text.empty()) continue;
    report.rules.push_back({text, all.tallies[query.rule_tally(i)]});
    if (report.rules.back().points == 0 && is_whole)
      warnings.add("this rule changes no point: {}", text);
  }
}

/// Only for a job that wants nothing of a file that no polygon touches.
void Run::pass_over_listed(const Needs& needs) {
  std::vector<JobFile*> files;
  std::vector<SourceInfo> sources;
  for (JobFile& file : report.files) {
    const bool needs_output = per_input && (!options.skip_empty || status_of(file.output));
    if (!file.listed || file.status != Status::pending || needs_output) continue;
    if (!options.read.crs.empty()) file.listed->crs = options.read.crs;
    files.push_back(&file);
    sources.push_back(*file.listed);
  }
  if (files.empty()) return;
  const auto matcher = layers_.load(needs, sources, true, [] {}).front();
  for (size_t i = 0; i < files.size(); ++i) files[i]->unopened = is_far(sources[i], *matcher);
  // The job still needs the fields and the header of one file.
  if (std::ranges::all_of(report.files, &JobFile::unopened)) report.files.front().unopened = false;
  for (JobFile* file : files) {
    if (!file->unopened) continue;
    file->is_far = true;
    file->counts.points = file->listed.value().points.value_or(0);
    file->has_output = !per_input;
    if (per_input) file->status = Status::done;
  }
}

void Run::note_far_files(const ScanCounts& counts) {
  uint64_t points = 0;
  report.far_files = 0;
  for (const JobFile& file : report.files) {
    // An octree has already saved what the header would.
    if (!file.is_far || file.status == Status::failed ||
        (file.info.indexed && !options.trust_bounds))
      continue;
    ++report.far_files;
    points += file.counts.points;
  }
  report.trusted_bounds = options.trust_bounds;
  report.mostly_far = counts.matched > 0 && points > counts.points / 2;
}

void Run::warn_of_no_match(const PolygonMatcher& matcher, const ScanCounts& counts) {
  const auto matches = [](const JobFile& file) { return file.counts.matched > 0; };
  const bool has_polygons = !options.polygons.query.path.empty();
  if (counts.points == 0 || std::ranges::any_of(report.files, matches) ||
      (!has_polygons && (counts.unchosen < counts.points || options.filter.conditions.empty())))
    return;
  const SourceInfo& info = pending.front()->info;
  const std::string name =
      pending.size() == 1
          ? info.name
          : fmt::format("{} and {}", info.name, counted(pending.size() - 1, "other file"));
  if (counts.unchosen == counts.points)
    return warnings.add(
        "{}: no point is chosen\n  Check {}the flags for classes, returns and heights.", name,
        options.filter.conditions.empty() ? "" : "--filter, and ");
  warnings.add("{}{}",
               matcher.mapping(info.crs).no_match_text(name, counts.extent, counts.sample,
                                                       matcher.index().view()),
               counts.unchosen > 0 || matcher.options().has_test
                   ? "\n  Only the chosen points count, and those that meet --match or lie within "
                     "their polygon's heights."
                   : "");
}

void Run::warn_of_mixed_heights(const Needs& needs) {
  bool compares_heights = options.filter.limits_heights();
  for (const expr::FieldName& field : fields_named(selection, needs))
    compares_heights |= lower_case(field.name) == "z";
  for (const expr::Expression& expression : needs.expressions)
    compares_heights |=
        needs.reduction != nullptr && is_height_above_terrain(expression.field, selection);
  if (!compares_heights) return;
  std::set<std::string> seen{""};
  std::map<std::string, std::string> by_unit;
  for (const JobFile* file : pending) {
    if (seen.insert(file->info.crs).second)
      by_unit.emplace(Crs::parse(file->info.crs, file->info.name).height_unit().name,
                      file->info.name);
  }
  if (by_unit.size() < 2) return;
  const auto& [unit, name] = *by_unit.begin();
  const auto& [other_unit, other] = *by_unit.rbegin();
  warnings.add(
      "heights are taken as stored, but the unit is the {} in {} and the {} in {}\n  Run the files "
      "of each unit apart.",
      unit, name, other_unit, other);
}

void Run::scan(Consumer& consumer) {
  const Needs& needs = consumer.needs;
  for (size_t i = 1; i < selection.layers.size(); ++i) {
    if (!uses_layer(selection, needs, i))
      warnings.add(
          "no expression uses the layer {0}\n  Test for it with inside({0}), as in --filter "
          "'inside({0})'.",
          selection.layers[i].name);
  }
  if (options.trust_bounds && needs.polygons && needs.unmatched == Needs::Unmatched::dropped &&
      !surveyed_ && !options.dry_run)
    pass_over_listed(needs);
  if (!survey(consumer)) return;
  warn_of_mixed_heights(needs);
  const ScanCost cost = cost_of(*this, pending, needs, needs.device_work, nullptr);
  backends.anticipate(cost);
  report.codec = std::max(report.codec, cost.all.codec);

  std::vector<SourceInfo> sources;
  sources.reserve(pending.size());
  for (const JobFile* file : pending) sources.push_back(file->info);
  if (sources.empty())
    sources.push_back({.name = "the input", .crs = options.read.crs, .points = 0});
  // What has gone into a pipe cannot be taken back, so such a run must not need to start again.
  const bool to_pipe = writes_to_pipe();
  const auto query = compile(
      *this, pending,
      layers_.load(needs, sources, near_only_ && !to_pipe, [&] { load_terrain(needs, cost); }),
      consumer);
  const PolygonMatcher& matcher = query->polygons();
  note_polygons(matcher.layer());

  if (per_input) publisher_.emplace(*this, log_.value(), is_remote(options.output));
  ScanResult result = pinpoly::scan(*this, pending, *query, consumer);
  for (const JobFile& file : report.files)
    result.counts.points += file.unopened ? file.counts.points : 0;
  if (publisher_) publisher_->finish();
  report.chunks.add(result.counts);
  report_wrong_usage();
  if (stopping) return output_.reset();
  if (result.out_of_bounds) {
    near_only_ = false;
    restart("starting again with all polygons, as a point lies outside its header's bounds");
  }
  if (result.output_tainted && to_pipe)
    throw Error("{}: it holds part of a file that failed\n  Run the job again without that file.",
                output_->file->name());
  if (result.output_tainted && !per_input)
    restart("starting again, as part of a file that failed had gone into the output");
  const auto failed = [](const JobFile* file) { return file->status == Status::failed; };
  if (!report.files.empty() && std::ranges::all_of(pending, failed)) return output_.reset();

  if (needs.polygons || needs.plane) warn_of_no_match(matcher, result.counts);
  report_tallies(*query);
  note_far_files(result.counts);
  report.counts = result.counts;
  timed("flush", [&] { consumer.finish(result.counts); });
}

void Run::note_convergence(const terrain::Progress& progress, const char* solver) {
  report.converged = progress.settled;
  if (!progress.settled)
    warnings.add("the {} did not converge, so the result is rough\n  Raise --iterations.", solver);
}

Report Run::finish() && {
  report.transfer = backends.transfer;
  report.device = backends.device;
  report.operations = conversion.operations();
  report.largest_shift = conversion.largest_shift();
  report.threads = thread_count();
  report.seconds = now();
  report.warnings = warnings.all();
  for (JobFile& file : report.files) file.kept_open.reset();
  run_files_.protect({});
  if (report_file_ != nullptr) report_file_->append(bytes_of(report.json(timeline)));
  if (trace_file_ != nullptr) trace_file_->append(bytes_of(trace_json(timeline.intervals())));
  run_files_.publish();
  return std::move(report);
}

}  // namespace pinpoly
