#include "jobs/classify.hpp"

#include "jobs/backend_chooser.hpp"
#include "jobs/conversion.hpp"
#include "jobs/file_pass.hpp"
#include "jobs/report.hpp"
#include "jobs/results.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

template <class Step>
auto timed(Timeline& timeline, const char* name, Step step) {
  const Stage stage(timeline, name);
  return step();
}

void warn_about(const Tally& tally, const SourceInfo& source, const Alignment& alignment,
                const IndexView& index, Warnings& warnings) {
  if (tally.unusable > 0) {
    warnings.add("{}: {} without usable coordinates, kept as unmatched; the first is on {} {}",
                 source.name, counted(tally.unusable, "row"), source.place,
                 with_commas(tally.first_unusable_line));
  }
  if (tally.doubts.beyond_seam > 0) {
    warnings.add(
        "{}: {} with a longitude over 180, where no polygon lies\n  If longitudes run from 0 to "
        "360, use --wrap-longitude.",
        source.name, counted(tally.doubts.beyond_seam, "point"));
  }
  if (tally.doubts.untransformed > 0) {
    warnings.add("{}: {} cannot be transformed into the polygons' CRS, and kept as unmatched",
                 source.name, counted(tally.doubts.untransformed, "point"));
  }
  if (tally.points == 0) {
    warnings.add("{}: it has no points", source.name);
  } else if (tally.matched == 0) {
    warnings.add("{}", alignment.no_match_text(tally.extent, tally.sample, index));
  }
}

Report run(const ClassifyPlan& plan, const Host& host) {
  Warnings warnings(plan.strict, host.warn);
  Timeline timeline(!plan.files.trace.empty());

  // Whatever can be refused cheaply is refused before the polygons load.
  Input input = Input::open(plan.points);
  const OutputChoice output = choose_output(plan.points, input.kind, plan.output, plan.format);
  Outputs outputs({plan.points, plan.polygons}, plan.files.overwrite);
  OutputFile* out =
      output.mirrors || output.format == Format::layer ? nullptr : &outputs.create(output.path);
  OutputFile* report_file = outputs.create_if_named(plan.files.report);
  OutputFile* trace_file = outputs.create_if_named(plan.files.trace);
  const auto conversion = timed(timeline, "open", [&] {
    return Conversion::open(std::move(input), {&plan, &output, out, &outputs, &warnings});
  });
  PointSource& source = conversion->source();
  const SourceInfo& info = source.info();
  BackendChooser chooser(plan.engine, info, host);

  PolygonLayer layer =
      timed(timeline, "polygons", [&] { return read_polygons(layer_query(plan), warnings); });
  outputs.protect(layer.files);
  mind_the_seam(layer, plan.wrap_longitude, warnings);
  timed(timeline, "validate", [&] { check_validity(layer, warnings); });
  const auto sink = conversion->make_sink(layer);
  const Alignment alignment =
      timed(timeline, "crs", [&] { return Alignment(info, plan, layer, warnings, host); });
  const PolygonIndex index = timed(timeline, "index", [&] {
    IndexOptions options{.boundary = plan.boundary, .all_holders = plan.overlap == Overlap::all};
    if (info.points) options.points = static_cast<double>(*info.points);
    return PolygonIndex(alignment.polygons(), precedence(layer.polygons, layer.fids, plan.overlap),
                        options);
  });
  host.explain(fmt::format("indexed {} with {} in {:.1f} MB", counted(layer.fids.size(), "polygon"),
                           counted(alignment.polygons().edge_count(), "edge"),
                           static_cast<double>(index.bytes()) / 1e6));

  ChunkPlan chunks{.points = plan.engine.chunk_size != 0
                                 ? plan.engine.chunk_size
                                 : default_chunk_size(plan.engine, info.bytes_per_record)};
  chunks.points = sink->chunk_size().value_or(chunks.points);
  if (!alignment.moves_points())
    chunks.may_match = [&](const Box& box) { return index.may_touch(box); };
  const Ring ring{.capacity = source.plan(chunks), .coding = alignment.coding()};
  const ChosenBackend engine = timed(timeline, "backend", [&] {
    return chooser.choose(index, ring, ring.capacity * info.bytes_per_record, timeline);
  });
  host.explain(fmt::format("{} share {} of {}", counted(thread_count(), "thread"),
                           counted(engine.slots, "slot"), counted(ring.capacity, "point")));

  FilePass pass(source, alignment, index.view(), *sink, engine.slots, host);
  run_pipeline(pass, *engine.backend, engine.slots, timeline);
  const Tally& tally = pass.tally();
  warn_about(tally, info, alignment, index.view(), warnings);
  timed(timeline, "flush", [&] {
    sink->finish();
    outputs.flush();
  });

  Report report{.output = output.path,
                .points = tally.points,
                .matched = tally.matched,
                .rows = tally.rows,
                .polygons = layer.fids.size(),
                .chunks = tally.chunks,
                .chunks_skipped = tally.chunks_skipped,
                .transfer = engine.transfer,
                .device = engine.gpu ? engine.gpu->info().name : "",
                .threads = thread_count(),
                .seconds = now(),
                .warnings = warnings.all()};
  if (report_file != nullptr) report_file->append(bytes_of(report_json(report, timeline)));
  if (trace_file != nullptr) trace_file->append(bytes_of(trace_json(timeline.intervals())));
  outputs.publish();
  return report;
}

}  // namespace

Report classify(const ClassifyPlan& plan, const Host& host) {
  Report report;
  with_threads(plan.engine.threads, [&] { report = run(plan, host); });
  return report;
}

}  // namespace pinpoly
