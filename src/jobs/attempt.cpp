#include "jobs/attempt.hpp"

#include <oneapi/tbb/parallel_for.h>

#include "io/table/batch_source.hpp"

#include "jobs/batch/neighbourhood.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using Status = FileResult::Status;

std::unique_ptr<Command> make_command(Context& context, const Report& report) {
  if (context.plan.verb == Verb::ground) return make_grounder(context, report);
  if (context.plan.verb == Verb::terrain) return make_gridder(context);
  if (context.plan.verb == Verb::split) return make_splitter(context);
  if (context.plan.verb == Verb::stats) return make_counter(context);
  return context.plan.verb == Verb::preview ? make_previewer(context) : make_rewriter(context);
}

double share_within(const Box& part, const Box& whole) {
  const Box both{{std::max(part.min.x, whole.min.x), std::max(part.min.y, whole.min.y)},
                 {std::min(part.max.x, whole.max.x), std::min(part.max.y, whole.max.y)}};
  const double share = both.width() * both.height() / (part.width() * part.height());
  return both.empty() || !(share <= 1) ? 0 : share;
}

void warn_about(const Tally& tally, const SourceInfo& source, const Plan& plan,
                Warnings& warnings) {
  const char* fate = plan.verb == Verb::classify || plan.invert ? "kept as unmatched" : "left out";
  if (tally.unusable > 0) {
    warnings.add("{}: {} without usable coordinates, {}; the first is on {} {}", source.name,
                 counted(tally.unusable, "row"), fate, source.place,
                 with_commas(tally.first_unusable_line));
  }
  if (tally.doubts.beyond_seam > 0) {
    warnings.add(
        "{}: {} with a longitude over 180, where no polygon lies\n  If longitudes run from 0 to "
        "360, use --wrap-longitude.",
        source.name, counted(tally.doubts.beyond_seam, "point"));
  }
  if (tally.doubts.untransformed > 0) {
    warnings.add("{}: {} cannot be transformed into the polygons' CRS, and {}", source.name,
                 counted(tally.doubts.untransformed, "point"), fate);
  }
  for (const auto& [fault, count] : tally.faults)
    warnings.add("{}: {} {}", source.name, counted(count, "point"), fault);
  if (tally.counts.points == 0) warnings.add("{}: it has no points", source.name);
}

}  // namespace

Attempt::Attempt(Context& context, Report& report, ResumeLog* log)
    : context_(&context), report_(&report), log_(log), command_(make_command(context, report)) {
  for (FileResult& file : report.files) {
    if (!context.per_input && file.status == Status::done) file.status = Status::pending;
    if (file.status == Status::pending) files_.push_back({&file});
  }
  if (log != nullptr && !context.per_input) shared_origin_ = log->origin(report.files);
}

bool Attempt::may_replace(const std::string& output) const {
  return context_->plan.files.overwrite || (log_ != nullptr && log_->knows(output));
}

std::shared_ptr<Unit> Attempt::open(FileResult& file, bool with_target) {
  Context& context = *context_;
  const Stage stage(context.timeline, "open");
  auto unit = std::make_shared<Unit>();
  unit->result = &file;
  unit->started = now();
  Input input = Input::open(file.input);
  if (context.batch && input.stream && !input.stream->size())
    throw Error("{}: a pipe cannot be part of a batch\n  Save it to a file, or run it on its own.",
                file.input);
  const OutputChoice choice = choose_output(context.plan, file, input.kind, context.per_input);
  file.output = choice.path;
  if (with_target)
    unit->target = std::make_unique<Target>(context, choice, may_replace(choice.path));
  const bool merging =
      context.plan.writes_points() && !context.per_input && report_->files.size() > 1;
  const std::string name = input.name;
  const auto copy = input.copy;
  unit->conversion = Conversion::open(std::move(input), {&context, name, choice, merging, copy});
  if (merging && lead_conversion_) unit->conversion->merge_into(*lead_conversion_);
  if (context.plan.verb == Verb::terrain && lead_conversion_)
    unit->conversion->require_same_crs(*lead_conversion_);
  if (context.terrain) {
    const std::string& crs = context.plan.points_crs;
    unit->to_terrain =
        &context.terrain->approach(crs.empty() ? unit->source().info().crs : crs,
                                   context.batch ? "an input" : name, context.warnings);
  }
  unit->filter = std::make_unique<PointFilter>(context.plan, unit->source());
  command_->inspect(*unit);
  unit->suits_device = offload::suits(*unit, context, merging);
  return unit;
}

size_t Attempt::chunk_size(const SourceInfo& source) const {
  const EngineOptions& engine = context_->plan.engine;
  return engine.chunk_size != 0 ? engine.chunk_size
                                : default_chunk_size(engine, source.bytes_per_record);
}

void Attempt::survey_one(Surveyed& file) {
  FileResult& result = *file.result;
  try {
    if (context_->per_input) {
      file.origin = log_->origin({&result, 1});
      if (const auto counts = log_->current(result.output, file.origin)) {
        result.counts = *counts;
        result.status = Status::skipped;
        return;
      }
      if (!is_folder(result.input))
        OutputSet(context_->inputs, may_replace(result.output)).check(result.output);
    }
    const auto unit = open(result, false);
    file.info = unit->source().info();
    file.suits_device = unit->suits_device;
    // No sink asks for longer chunks than a table's.
    file.capacity =
        unit->source().plan({std::max<size_t>(chunk_size(*file.info), table::kBatchRows)});
    if (!context_->per_input && !lead_conversion_) lead_conversion_ = unit->conversion;
  } catch (...) {
    context_->fail(result);
  }
}

void Attempt::survey() {
  Context& context = *context_;
  if (!context.batch) {
    // Whatever can be refused cheaply is refused before the polygons load.
    lead_ = open(*files_.front().result, true);
    shared_ = std::move(lead_->target);
    shared_->outputs.protect({});
    lead_conversion_ = lead_->conversion;
    files_.front().info = lead_->source().info();
    files_.front().suits_device = lead_->suits_device;
    return;
  }
  size_t next = 0;
  for (; !context.per_input && !lead_conversion_ && next < files_.size() && !context.stopping;
       ++next)
    survey_one(files_[next]);
  if (!context.per_input &&
      (lead_conversion_ || (files_.empty() && !context.plan.writes_points()))) {
    const OutputChoice choice = lead_conversion_
                                    ? lead_conversion_->output()
                                    : choose_output(context.plan, {}, Input::Kind::lidar, false);
    shared_ = std::make_unique<Target>(context, choice, may_replace(choice.path));
  }
  // Each waits for a disk or a network far longer than it works.
  with_threads(is_remote(context.plan.points.front()) ? 32 : thread_count(), [&] {
    tbb::parallel_for(next, files_.size(), [&](size_t i) {
      if (!context.stopping) survey_one(files_[i]);
    });
  });
  std::erase_if(files_, [](const Surveyed& file) { return !file.info; });
}

std::string Attempt::describe() {
  const Plan& plan = context_->plan;
  std::string text;
  if (!plan.polygons.empty()) {
    LayerQuery query = layer_query(plan);
    query.sample_only = true;
    const PolygonLayer layer = read_polygons(query, context_->warnings);
    report_->polygons = layer.features;
    text = fmt::format("polygons  {}: {}, {}\n", layer.path, counted(layer.features, "feature"),
                       layer.crs ? layer.crs->description() : "no CRS");
  }
  if (!plan.points_crs.empty()) Crs::parse(plan.points_crs, "--points-crs");
  for (const Surveyed& file : files_)
    file.result->counts.points = file.info.value_or(SourceInfo{}).points.value_or(0);
  for (const FileResult& file : report_->files) {
    if (file.status == Status::failed) {
      text += fmt::format("fail      {}\n", file.error.substr(0, file.error.find('\n')));
    } else {
      text += fmt::format(
          "{:<10}{} -> {} ({})\n",
          file.status == Status::skipped ? "skip" : kVerbNames[static_cast<size_t>(plan.verb)],
          file.input, file.output, counted(file.counts.points, "point"));
    }
  }
  return text;
}

size_t Attempt::begin(Unit& unit) {
  const Plan& plan = context_->plan;
  const SourceInfo& info = unit.source().info();
  unit.alignment = &matcher_->alignment(info);
  if (matcher_->layer().left_out > 0) unit.promised = promised_bounds(info).value_or(Box{});
  command_->attach(unit);
  ChunkPlan chunks{command_->chunk_size(unit).value_or(chunk_size(info))};
  const bool needs_all = plan.verb == Verb::preview || plan.solves() || plan.invert ||
                         (context_->terrain && !plan.drops_unmatched());
  if (!needs_all) chunks.may_match = matcher_->may_match(*unit.alignment);
  chunks.drops_unmatched = plan.drops_unmatched();
  return unit.source().plan(chunks);
}

/// Until the polygons are there, an input with an index may turn out to need no decoding at all.
LazWork Attempt::laz_work() const {
  const Plan& plan = context_->plan;
  LazWork work;
  for (const Surveyed& file : files_) {
    if (!file.suits_device || !file.info) continue;
    const SourceInfo& info = *file.info;
    if (matcher_ && matcher_->alignment(info).looks_at_points()) continue;
    double share = 1;
    if (info.indexed && !plan.invert)
      share = matcher_
                  ? share_within(info.claimed_bounds.value_or(Box{}), matcher_->index().bounds())
                  : 0;
    work.add(info, share, plan.verb);
  }
  return work;
}

void Attempt::close(Unit& unit) {
  warn_about(unit.tally, unit.source().info(), context_->plan, context_->warnings);
  FileResult& result = *unit.result;
  result.counts = unit.tally.counts;
  result.seconds = now() - unit.started;
  if (!unit.own_sink) {
    result.status = Status::done;
    return;
  }
  unit.own_sink->finish();
  unit.own_sink.reset();
  publisher_->add({&result, std::move(unit.target), unit.origin, unit.started});
}

void Attempt::warn_about_all(const Tally& tally) const {
  const Plan& plan = context_->plan;
  const bool earlier_match = std::ranges::any_of(
      report_->files, [](const FileResult& file) { return file.counts.matched > 0; });
  if (tally.counts.points == 0 || earlier_match || plan.polygons.empty() || plan.solves()) return;
  const SourceInfo first = files_.front().info.value_or(SourceInfo{});
  const std::string name =
      files_.size() == 1
          ? first.name
          : fmt::format("{} and {}", first.name, counted(files_.size() - 1, "other file"));
  if (tally.unchosen == tally.counts.points)
    return context_->warnings.add(
        "{}: no point is chosen\n  Check the flags for classes, returns and heights.", name);
  std::string text = matcher_->alignment(first).no_match_text(name, tally.extent, tally.sample,
                                                              matcher_->index().view());
  if (tally.unchosen > 0 || plan.choice.heights_by_polygon())
    text += "\n  Only the chosen points, and those within their polygon's heights, count.";
  context_->warnings.add("{}", text);
}

Attempt::Outcome Attempt::run(bool near_only) {
  Context& context = *context_;
  const Plan& plan = context.plan;
  if (context.stopping || (files_.empty() && !shared_)) return Outcome::done;
  std::vector<SourceInfo> sources;
  sources.reserve(files_.size());
  for (const Surveyed& file : files_) sources.push_back(file.info.value_or(SourceInfo{}));
  const SourceInfo all = SourceInfo::of_all(sources);
  EngineOptions for_pass = plan.engine;
  if (plan.solves()) for_pass.backend = BackendChoice::cpu;
  BackendChooser chooser(for_pass, all, plan.writes_points(), context.host, laz_work());

  const bool to_pipe = shared_ && shared_->file != nullptr && !shared_->file->seekable();
  const bool draws_polygons = plan.verb == Verb::preview || plan.solves() ||
                              (plan.verb == Verb::stats && shared_->choice.has_shapes());
  matcher_ = std::make_unique<Matcher>(
      context, sources,
      near_only && !to_pipe && !draws_polygons ? Matcher::Use::near_sources : Matcher::Use::all);
  if (shared_) shared_->outputs.protect({});
  command_->start(*matcher_, lead_conversion_.get(), shared_.get());
  if (context.per_input) publisher_ = std::make_unique<Publisher>(context, *log_);

  Ring ring{.coding = Scaling{}, .columns = command_->columns()};
  for (size_t i = 0; i < files_.size(); ++i) {
    ring.capacity = std::max(ring.capacity, lead_ ? begin(*lead_) : files_[i].capacity);
    if (!matcher_->alignment(sources[i]).coding(sources[i].coding)) ring.coding.reset();
  }
  const ChosenBackend engine = context.timed("backend", [&] {
    return chooser.choose(matcher_->index(), ring, ring.capacity * all.bytes_per_record,
                          command_->reduction(), context.timeline, laz_work());
  });
  if (engine.reducer != nullptr) command_->use(*engine.reducer);
  std::optional<offload::LookAhead> ahead;
  if (!engine.codecs.empty()) {
    command_->use(engine.codecs);
    const Reduction* reduction = command_->reduction();
    ahead.emplace(context, *matcher_, engine.codecs,
                  reduction != nullptr ? reduction->recipe : stats::Recipe{}, laz_work().points);
  }
  ring.slots = engine.slots;
  context.host.explain(fmt::format("{} share {} of {}", counted(thread_count(), "thread"),
                                   counted(ring.slots, "slot"), counted(ring.capacity, "point")));

  const auto open_input = [&](size_t i) -> std::shared_ptr<Unit> {
    if (lead_) return lead_;
    try {
      auto unit = open(*files_[i].result, context.per_input);
      const SourceInfo& info = unit->source().info();
      if (info.crs != sources[i].crs || info.coding.has_value() != sources[i].coding.has_value() ||
          begin(*unit) > ring.capacity)
        throw Error("{}: it changed while the job was running", info.name);
      if (unit->promised) unit->promised = promised_bounds(sources[i]).value_or(Box{});
      unit->origin = files_[i].origin;
      return unit;
    } catch (...) {
      context.fail(*files_[i].result);
      return nullptr;
    }
  };
  FilePass pass(context, *command_,
                {files_.size(), all.points, open_input, [&](Unit& unit) { close(unit); }}, ring,
                ahead ? &*ahead : nullptr);
  run_pipeline(pass, *engine.backend, ring.slots, context.timeline);
  if (publisher_) publisher_->finish();

  Report& report = *report_;
  report.polygons = matcher_->layer().features;
  report.polygons_indexed = report.polygons - matcher_->layer().left_out;
  report.chunks += pass.tally().chunks;
  report.chunks_skipped += pass.tally().chunks_skipped;
  report.chunks_on_gpu += pass.tally().chunks_digested;
  report.codec = std::max(report.codec, all.codec);
  report.transfer = engine.transfer;
  report.device = engine.device;
  if (context.stopping) shared_.reset();
  if (context.stopping) return Outcome::done;
  if (pass.strayed()) return Outcome::again_with_all_polygons;
  if (pass.spoiled() && to_pipe)
    throw Error("{}: it holds part of a file that failed\n  Run the job again without that file.",
                shared_->file->name());
  if (pass.spoiled()) return Outcome::again;
  if (!files_.empty() && report.count(Status::failed) == report.files.size()) shared_.reset();
  if (!shared_ && !context.per_input) return Outcome::done;

  warn_about_all(pass.tally());
  report.counts = pass.tally().counts;
  report.outputs = 1;
  context.timed("flush", [&] {
    command_->finish(pass.tally(), report);
    if (shared_) shared_->outputs.flush();
  });
  return Outcome::done;
}

void Attempt::publish() {
  if (!shared_) return;
  pinpoly::publish(*shared_, log_, report_->count(Status::failed) == 0 ? shared_origin_ : "",
                   report_->counts);
}

}  // namespace pinpoly
