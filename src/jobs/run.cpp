#include "jobs/run.hpp"

#include <algorithm>
#include <map>

#include "jobs/attempt.hpp"
#include "jobs/batch/inputs.hpp"
#include "jobs/commands/split_names.hpp"
#include "jobs/commands/totals.hpp"
#include "jobs/grids/height_model.hpp"
#include "jobs/grids/terrain_output.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Status = FileResult::Status;

/// The report and the trace.
class RunOutputs {
 public:
  RunOutputs(Context& context, const std::string& output)
      : outputs_(context.inputs, context.plan.files.overwrite || context.plan.batch.resume) {
    const RunFiles& files = context.plan.files;
    for (const std::string& path : {files.report, files.trace}) {
      if (path.empty() || (path != output && resolved(path) != resolved(output))) continue;
      throw UsageError("{}: two outputs have this name", path == "-" ? "standard output" : path);
    }
    report_ = outputs_.create_if_named(files.report);
    trace_ = outputs_.create_if_named(files.trace);
  }

  void publish(Report& report, Context& context) {
    if (context.per_input || context.plan.batch.dry_run) {
      report.counts = {};
      for (const FileResult& file : report.files) report.counts += file.counts;
      report.outputs = report.count(Status::done);
    }
    report.threads = thread_count();
    report.seconds = now();
    report.warnings = context.warnings.all();
    outputs_.protect({});
    if (report_ != nullptr) report_->append(bytes_of(report_json(report, context.timeline)));
    if (trace_ != nullptr) trace_->append(bytes_of(trace_json(context.timeline.intervals())));
    outputs_.publish();
  }

 private:
  OutputSet outputs_;
  OutputFile* report_;
  OutputFile* trace_;
};

void name_outputs(Context& context, Report& report) {
  std::map<std::string, const std::string*> inputs;
  for (FileResult& file : report.files) {
    file.output = path_in_folder(context.plan, file);
    const auto [other, fresh] = inputs.try_emplace(file.output, &file.input);
    if (fresh) continue;
    throw UsageError("{} and {} would both be written to {}\n  Rename one, or run them apart.",
                     *other->second, file.input, file.output);
  }
}

/// `stats` over the totals of a job's shares.
void add_up(Context& context, Report& report, RunOutputs& run_outputs) {
  const Plan& plan = context.plan;
  Target target(context, choose_output(plan, {}, Input::Kind::lidar, false),
                plan.files.overwrite || plan.batch.resume);
  if (target.choice.format == Format::totals || plan.batch.dry_run)
    throw UsageError(
        "totals can only be added up into a table\n  Name a .csv, .parquet or .gpkg file with -o.");
  const SourceInfo none{.name = "the totals", .points = 0};
  const Matcher matcher(context, {&none, 1}, Matcher::Use::attributes);
  Totals totals(plan);
  read_totals(totals, matcher, report, context);
  for (const FileResult& file : report.files) report.counts += file.counts;
  report.counts.rows = write_table(totals, matcher, target, context);
  report.polygons = matcher.layer().features;
  report.outputs = 1;
  target.outputs.flush();
  run_outputs.publish(report, context);
  target.outputs.publish();
}

bool takes_raster(const Report& report) {
  if (report.verb != Verb::terrain ||
      std::ranges::none_of(report.files, is_raster, &FileResult::input))
    return false;
  if (report.files.size() == 1) return true;
  throw UsageError(
      "terrain fills one raster, with no other input\n  Join several with gdalbuildvrt.");
}

void fill_raster(Context& context, Report& report, RunOutputs& run_outputs, ResumeLog* log) {
  const Plan& plan = context.plan;
  const std::string origin = log != nullptr ? log->origin(report.files) : "";
  Target target(context, choose_output(plan, {}, Input::Kind::lidar, false),
                plan.files.overwrite || (log != nullptr && log->knows(plan.output)));
  grids::fill_raster(context, target, report);
  target.outputs.flush();
  run_outputs.publish(report, context);
  if (!plan.batch.dry_run) publish(target, log, origin, report.counts);
}

std::unique_ptr<ResumeLog> open_log(Context& context, const std::string& output) {
  const Plan& plan = context.plan;
  if (context.per_input) return std::make_unique<ResumeLog>(plan.output, context);
  if (!plan.batch.resume) return nullptr;
  if (output == "-" || std::ranges::count(plan.points, "-") > 0)
    throw UsageError("--resume compares files, and cannot work with a pipe");
  return std::make_unique<ResumeLog>(
      plan.verb == Verb::split ? NameTemplate(output).folder() : folder_of(output), context);
}

Report run(const Plan& plan, const Callbacks& host) {
  Context context(plan, host);
  context.inputs.add({plan.polygons});
  if (!plan.choice.terrain.empty()) {
    context.inputs.add({plan.choice.terrain});
    context.terrain =
        std::make_shared<grids::HeightModel>(plan.choice.terrain, memory_budget(plan.engine) / 4);
  }
  Report report{.verb = plan.verb, .output = plan.output, .files = find_inputs(context)};
  const bool to_folder = plan.may_fill_folder() && names_folder(plan.output);
  report.batch = context.batch;
  context.per_input = context.batch && to_folder;
  if (context.per_input) name_outputs(context, report);
  if (to_folder && !context.batch && !is_folder(report.files.front().input))
    report.output = path_in_folder(plan, report.files.front());
  RunOutputs run_outputs(context, report.output);
  const auto holds_totals = [](const FileResult& file) { return is_totals_file(file.input); };
  if (plan.verb == Verb::stats && std::ranges::any_of(report.files, holds_totals)) {
    add_up(context, report, run_outputs);
    return report;
  }
  if (report.files.empty()) host.explain("this shard has no file");

  const auto log = open_log(context, report.output);
  if (const auto counts = log && !context.per_input
                              ? log->current(report.output, log->origin(report.files))
                              : std::nullopt) {
    report.counts = *counts;
    for (FileResult& file : report.files) file.status = Status::skipped;
    run_outputs.publish(report, context);
    return report;
  }
  if (takes_raster(report)) {
    fill_raster(context, report, run_outputs, log.get());
    return report;
  }
  for (bool near_only = true;;) {
    Attempt attempt(context, report, log.get());
    attempt.survey();
    if (plan.batch.dry_run) report.plan_text = attempt.describe();
    const auto outcome = plan.batch.dry_run ? Attempt::Outcome::done : attempt.run(near_only);
    if (outcome == Attempt::Outcome::done) {
      run_outputs.publish(report, context);
      if (!plan.batch.dry_run && !context.stopping) attempt.publish();
      return report;
    }
    near_only = near_only && outcome == Attempt::Outcome::again;
    host.explain(
        outcome == Attempt::Outcome::again
            ? "starting again, as part of a file that failed had gone into the output"
            : "starting again with all polygons, as a point lies outside its header's bounds");
  }
}

}  // namespace

Report run_plan(const Plan& plan, const Callbacks& host) {
  Report report;
  with_threads(plan.engine.threads, [&] { report = run(plan, host); });
  return report;
}

}  // namespace pinpoly
