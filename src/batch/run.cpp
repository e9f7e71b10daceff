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

}  // namespace

void RunOptions::validate(bool needs_polygons) {
  filter.polygons_have_heights = match.has_height_ranges();
  require_usage(!polygons.path.empty() || !(needs_polygons || match.nearest || match.buffer != 0 ||
                                            match.has_height_ranges()),
                "--polygons is required\n  Name a file or give WKT with -p, or a box with --bbox.");
  require_usage(filter.z_min.value_or(-Box::kFar) <= filter.z_max.value_or(Box::kFar),
                "--z-min is above --z-max");
  require_usage(
      !is_remote(output) || !output.starts_with("http"),
      "a web server cannot take an output\n  Name an s3://, gs:// or az:// path, or a local one.");
  if (polygons.name.empty() && is_polygon_text(polygons.path)) polygons.name = "the text of -p";
  match.in_points_crs = !polygons.name.empty();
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
  protected_files.add({options.polygons.path});
  for (JobFile& file : find_inputs(options, *this)) {
    const bool own = stable_hash(file.relative) % options.shard.count == options.shard.number;
    (own ? report.files : other_shards).push_back(std::move(file));
  }
  if (report.files.empty()) explain("this shard has no file");
  report.batch = batch;
  if (options.outputs == RunOptions::Outputs::one_or_per_input && names_folder(options.output))
    name_outputs();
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
  for (JobFile& file : std::span(report.files).first(batch ? report.files.size() : 0)) {
    file.output = path_in_folder(options, file);
    const auto [other, fresh] = inputs.try_emplace(file.output, file.input->path());
    if (fresh) continue;
    throw UsageError("{} and {} would both be written to {}\n  Rename one, or run them apart.",
                     other->second, file.input->path(), file.output);
  }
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
  warn_of_earlier_outputs(options.output, patterns, own, protected_files, warnings);
}

/// A folder of outputs always gets a log, so that a run that was not meant to fail can be resumed.
void Run::open_log() {
  if (per_input) return void(log_.emplace(options.output, options, *this));
  if (!options.resume) return;
  require_usage(report.output != "-" && std::ranges::count(options.points, "-") == 0,
                "--resume compares files, and cannot work with a pipe");
  const bool many = options.outputs == RunOptions::Outputs::many;
  origin_ = log_.emplace(many ? options.output_folder : folder_of(report.output), options, *this)
                .origin(report.files);
}

void Run::execute(const std::function<void()>& attempt) {
  open_log();
  if (const auto counts =
          log_ && !per_input ? log_->current(report.output, origin_) : std::nullopt) {
    report.counts = *counts;
    for (JobFile& file : report.files) file.status = Status::skipped;
    return;
  }
  while (true) {
    try {
      attempt();
      break;
    } catch (const Restart& restart) {
      explain(restart.reason);
    } catch (const GpuError& error) {
      if (!can_restart() || !backends.give_up(error)) throw;
    }
    publisher_.reset();
    output_.reset();
    first.reset();
    surveyed_ = false;
  }
  commit_output();
  if (!per_input && !options.dry_run) return;
  report.counts = {};
  for (const JobFile& file : report.files) report.counts += file.counts;
  report.outputs = report.count(Status::done);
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

void Run::publish_own_output(OpenInput& input) {
  input.own_output->finish();
  publisher_.value().add(
      {std::move(input.own_output), input.file->origin, input.counts, input.file, input.started});
}

void Run::commit_output() {
  if (!output_ || options.dry_run) return;
  run_files_.protect({});
  output_->files.protect({});
  // An output that lacks a failed input is never up to date.
  Finished finished{std::move(output_), report.count(Status::failed) == 0 ? origin_ : "",
                    report.counts};
  commit({&finished, 1}, log_ ? &*log_ : nullptr, *this);
  if (options.outputs != RunOptions::Outputs::many) report.outputs = 1;
  for (JobFile& file : report.files) {
    if (file.status == Status::pending) file.status = Status::done;
  }
}

void Run::skip_if_current(JobFile& file) {
  ResumeLog& log = log_.value();
  file.origin = log.origin({&file, 1});
  if (const auto counts = log.current(file.output, file.origin)) {
    file.counts = *counts;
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

bool Run::survey(const Needs& needs) {
  if (!std::exchange(surveyed_, true)) {
    pending.clear();
    for (JobFile& file : report.files) {
      if (file.status == Status::pending) pending.push_back(&file);
    }
    merging = !per_input && report.files.size() > 1;
    // A single input's output is refused before the input is read, which may take long.
    if (needs.output && !batch) create_output(needs.output(report.files.front()));
    pinpoly::survey(*this, pending, needs, [&](JobFile& file) {
      if (per_input) skip_if_current(file);
    });
    report_wrong_usage();
    if (needs.output && batch && first) create_output(first->output);
    if (output_) output_->files.protect({});
    if (options.dry_run) describe_plan(needs);
  }
  // A shard without files still writes an empty summary.
  if (stopping || (pending.empty() && !report.files.empty())) output_.reset();
  return !options.dry_run && !stopping && (output_ || !pending.empty());
}

void Run::describe_plan(const Needs& needs) {
  std::string& text = report.plan_text;
  if (!options.polygons.path.empty()) {
    const PolygonLayer layer = read_layer(needs);
    text = fmt::format("polygons  {}: {}, {}\n", layer.path, counted(layer.features, "feature"),
                       describe(layer.crs));
  }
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

PolygonLayer Run::read_layer(const Needs& needs, std::span<const SourceInfo> near) {
  if (options.polygons.path.empty()) return {};
  if (!polygons_copy_) polygons_copy_ = LocalCopy::for_gdal(options.polygons.path);
  LayerQuery query = options.polygons;
  query.fields = needs.attributes;
  query.fields.insert(query.fields.end(), {options.match.z_min_from, options.match.z_max_from});
  std::erase(query.fields, "");
  query.sample_only = options.dry_run;
  query.far_features_matter = needs.layer != Needs::Layer::near_inputs;
  if (!near.empty() && needs.layer != Needs::Layer::all_shapes)
    query.near = [&](const auto& crs) { return boxes_near(near, options.match, crs); };
  PolygonLayer layer = timed("polygons", [&] { return read_polygons(query, warnings); });
  protected_files.add(layer.files);
  if (output_) output_->files.protect({});
  report.polygons = layer.features;
  report.polygons_indexed = options.dry_run ? 0 : layer.features - layer.left_out;
  return layer;
}

void Run::warn_of_no_match(const PolygonMatcher& matcher, const ScanCounts& counts) {
  const auto matches = [](const JobFile& file) { return file.counts.matched > 0; };
  if (counts.points == 0 || options.polygons.path.empty() ||
      std::ranges::any_of(report.files, matches))
    return;
  const SourceInfo& info = pending.front()->info;
  const std::string name =
      pending.size() == 1
          ? info.name
          : fmt::format("{} and {}", info.name, counted(pending.size() - 1, "other file"));
  if (counts.unchosen == counts.points)
    return warnings.add(
        "{}: no point is chosen\n  Check the flags for classes, returns and heights.", name);
  warnings.add("{}{}",
               matcher.mapping(info.crs).no_match_text(name, counts.extent, counts.sample,
                                                       matcher.index().view()),
               counts.unchosen > 0 || options.match.has_height_ranges()
                   ? "\n  Only the chosen points, and those within their polygon's heights, count."
                   : "");
}

void Run::warn_of_mixed_heights(const Needs& needs) {
  const auto is_height = [](const expr::FieldName& field) {
    return field.kind == expr::FieldName::Kind::filtered_height || lower_case(field.name) == "z";
  };
  const expr::FilterOptions& filter = options.filter;
  if (!filter.z_min && !filter.z_max && !filter.polygons_have_heights &&
      std::ranges::none_of(needs.fields, is_height))
    return;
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
  if (!survey(needs)) return;
  warn_of_mixed_heights(needs);
  const ScanCost cost = cost_of(pending, needs, needs.device_work, nullptr);
  backends.anticipate(cost);
  report.codec = std::max(report.codec, cost.all.codec);

  std::vector<SourceInfo> sources;
  sources.reserve(pending.size());
  for (const JobFile* file : pending) sources.push_back(file->info);
  if (sources.empty())
    sources.push_back({.name = "the input", .crs = options.read.crs, .points = 0});
  // What has gone into a pipe cannot be taken back, so such a run must not need to start again.
  const bool to_pipe = writes_to_pipe();
  const std::span<const SourceInfo> all = sources;
  const bool uses_crs = needs.polygons || needs.one_crs;
  const PolygonMatcher matcher(
      read_layer(needs, all.first(near_only_ && !to_pipe ? all.size() : 0)), options.match,
      all.first(uses_crs ? all.size() : 0), *this);

  if (per_input) publisher_.emplace(*this, log_.value(), is_remote(options.output));
  const ScanResult result = pinpoly::scan(*this, pending, matcher, consumer);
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
  if (!report.files.empty() && report.count(Status::failed) == report.files.size())
    return output_.reset();

  if (needs.polygons) warn_of_no_match(matcher, result.counts);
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
