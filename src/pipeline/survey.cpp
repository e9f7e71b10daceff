// Opens inputs, and learns enough of each to plan a scan.

#include "gpu_laz/requests.hpp"
#include "io/table/batch_source.hpp"
#include "io/table/joining.hpp"
#include "io/table/reprojected.hpp"
#include "match/near_inputs.hpp"
#include "pipeline/scan.hpp"
#include "support/limits.hpp"
#include "support/threads.hpp"
#include "terrain/frame.hpp"

namespace pinpoly {
namespace {

/// The fraction of `part` that lies within `whole`.
double share_within(const Box& part, const Box& whole) {
  const Box both = part.within(whole);
  const double share = both.width() * both.height() / (part.width() * part.height());
  return both.empty() || !(share <= 1) ? 0 : share;
}

/// Opens the file, with the keys of its folders as columns.
OpenSource open_with_keys(JobFile& file, ReadRequest request) {
  const bool has_keys = !file.partition.empty() && !file.input->format().lidar;
  request.adds_columns |= has_keys;
  OpenSource opened = file.input->open(std::move(request));
  if (!has_keys) return opened;
  opened.source = table::with_keys(opened.source, file.partition);
  if (!opened.table) return opened;
  table::Description keyed = opened.table->description();
  keyed.schema = table::with_keys(keyed.schema, file.partition);
  opened.table = table::conformed(opened.table, keyed, file.partition);
  return opened;
}

OpenSource open_source(Job& job, JobFile& file, const Needs& needs, const OutputChoice& output) {
  if (job.batch && file.input->opens_once()) {
    throw Error("{}: a pipe cannot be part of a batch\n  Save it to a file, or run it on its own.",
                file.input->path());
  }
  const bool writes = needs.output != nullptr;
  const bool reprojects = writes && !job.conversion.options.crs.empty();
  Warnings& warnings = job.warnings_for(file);
  // A wrong guess is found only if every row is written. Other formats warn of some types.
  const bool guesses = job.may_guess_types && writes && needs.rows == RowSelection::all &&
                       !output.format->lidar && !output.format->layers && !output.format->text;
  OpenSource opened = open_with_keys(
      file, {&job.settings.read, &warnings, writes ? &output : nullptr, needs.rows,
             writes && job.merging, reprojects || needs.changes_rows, job.joins_text, guesses});
  if (!reprojects) return opened;
  const SourceInfo& info = opened.source->info();
  job.conversion.route(info.crs, info.name);
  if (!opened.table) return opened;
  const table::Description& table = opened.table->description();
  if (!output.format->lidar && table.coords.content == Content::numbers &&
      table.coords.geographic && !Crs::parse(job.conversion.options.crs, "").geographic()) {
    warnings.add(
        "the columns of longitude and latitude keep their names, but hold no degrees any more\n  "
        "Give --points-crs to any job that reads them.");
  }
  opened.table = table::reprojected(opened.table, *opened.source, job.conversion,
                                    job.settings.filter.z, warnings);
  return opened;
}

void require_agreement(const OpenInput& input, const OpenInput& first, const Conversion& conversion,
                       Warnings& warnings) {
  const OpenSource& own = input.records;
  if (own.merging && !(own.table && first.records.table) && own.format != first.records.format)
    throw Unmergeable(input.info.name, first.info.name, "it is of another format");
  const bool reprojects = own.merging && !conversion.options.crs.empty();
  if (!reprojects && !same_crs(input.info.crs, first.info.crs)) {
    const auto crs = [](const SourceInfo& of) {
      return describe(optional_crs(of.crs, of.name), "none");
    };
    const char* way_out = own.merging ? "Give both one CRS with --to-crs, or write a folder."
                                      : "Run the files of each CRS apart.";
    if (input.info.crs.empty() || first.info.crs.empty())
      way_out = "If both are in one CRS, name it with --points-crs.";
    throw Unmergeable(input.info.name, first.info.name,
                      fmt::format("its CRS is {}, not {}", crs(input.info), crs(first.info)),
                      way_out);
  }
  const bool moves_heights = reprojects && Crs::parse(conversion.options.crs, "").has_heights();
  if (!moves_heights && input.info.crs != first.info.crs &&
      datums_differ(Crs::parse(input.info.crs, input.info.name),
                    Crs::parse(first.info.crs, first.info.name))) {
    warnings.add("{}: its heights are above another datum than those of {}, and are not converted",
                 input.info.name, first.info.name);
  }
  if (own.merging) merge_into(own, first.records, conversion, warnings);
}

/// If the merged tables' columns differ, each input is from now on seen with those of all.
void join_tables(Job& job, std::span<JobFile* const> files) {
  if (!job.first || !job.first->file->table) return;
  table::JoinedColumns all(*job.first->file->table);
  for (JobFile* file : files) {
    if (const auto own = std::exchange(file->table, std::nullopt)) all.add(*own, job.warnings);
  }
  if (!all.differ()) return;
  std::shared_ptr<const table::Table>& first = job.first->records.table;
  first = table::conformed(first, job.joined.emplace(all.description()));
}

Unit shared_height_unit(std::span<JobFile* const> files, Warnings& warnings) {
  std::set<std::string> seen;
  std::optional<Unit> shared;
  for (const JobFile* file : files) {
    const SourceInfo& info = file->info;
    if (!seen.insert(info.crs).second) continue;
    const std::optional<Crs> crs = optional_crs(info.crs, info.name);
    if (!crs) terrain::warn_of_no_crs(info.name, info.crs_lack, warnings);
    const Unit unit = crs ? crs->height_unit() : Unit{};
    if (shared && !shared->same_as(unit)) {
      throw Error(
          "{}: its unit of height is the {}, but that of {} is the {}\n  With a unit in --z-min or "
          "--z-max, run the files of each unit apart.",
          info.name, unit.name, files.front()->info.name, shared->name);
    }
    shared = unit;
  }
  return shared.value_or(Unit{});
}

}  // namespace

OpenInput::OpenInput(Job& job, JobFile& own_file, const Needs& needs)
    : file(&own_file),
      output(needs.output ? needs.output(own_file) : OutputChoice{}),
      records(open_source(job, own_file, needs, output)),
      info(source().info()),
      binding(job.selection, needs, source()) {
  Warnings& warnings = job.warnings_for(own_file);
  if (needs.output) file->output = output.path;
  if (!job.settings.read.crs.empty()) info.crs = job.settings.read.crs;
  job.protected_files.add(records.files);
  if (job.first && (records.merging || needs.one_crs))
    require_agreement(*this, *job.first, job.conversion, warnings);
  if (job.joined && records.table) records.table = table::conformed(records.table, *job.joined);
  if (job.terrain)
    to_terrain = &job.terrain->mapping(info.crs, job.batch ? "an input" : info.name, info.crs_lack,
                                       warnings);
}

void survey(Job& job, std::vector<JobFile*>& files, const Needs& needs,
            const std::function<void(JobFile&)>& check) {
  const auto survey_one = [&](JobFile& file, bool keeps_open) {
    if (job.stopping) return;
    const Stage stage(job.timeline, "open");
    try {
      if (check) check(file);
      if (file.status != JobFile::Status::pending) return;
      const auto input = std::make_shared<OpenInput>(job, file, needs);
      file.info = input->info;
      file.fields = input->binding.types;
      if (input->records.merging && input->records.table)
        file.table = input->records.table->description();
      file.gpu_can_decode = gpu_laz::can_decode(input->source());
      if (keeps_open) {
        job.first = file.kept_open = input;
        return;
      }
      // No writer asks for longer chunks than a table's.
      file.capacity = input->source().plan(
          {std::max<size_t>(points_per_chunk(job.settings.engine, file.info), table::kBatchRows)});
    } catch (...) {
      job.fail(file);
    }
  };
  // The first input of a shared output stays open: its header starts the output, and it may be a
  // pipe.
  job.joined.reset();
  size_t next = 0;
  for (; !job.per_input && !job.first && next < files.size(); ++next)
    survey_one(*files[next], true);
  // Opening a remote file is nearly all waiting, so many threads do that at once.
  const bool remote = !files.empty() && is_remote(files.front()->input->path());
  with_threads(std::min(remote ? 32 : thread_count(), 2 * most_open_at_once()), [&] {
    parallel_for_each(std::span(files).subspan(next),
                      [&](JobFile* file) { survey_one(*file, false); });
  });
  std::erase_if(files,
                [](const JobFile* file) { return file->status != JobFile::Status::pending; });
  join_tables(job, files);
}

std::unique_ptr<Query> compile(const Job& job, std::span<JobFile* const> files,
                               std::vector<const PolygonLayer*> layers, Consumer& consumer,
                               Warnings& warnings) {
  FieldList fields;
  bool lidar = false;
  for (const JobFile* file : files) {
    unite(fields, file->fields);
    lidar |= file->input->format().lidar;
  }
  QueryBuilder builder(
      job.selection, consumer.needs, std::move(layers), std::move(fields), lidar,
      [&] { return shared_height_unit(files, warnings); }, warnings);
  consumer.compile(builder);
  return std::move(builder).finish();
}

std::unique_ptr<Query> compile(Job& job, std::span<JobFile* const> files,
                               std::vector<std::shared_ptr<const PolygonMatcher>> matchers,
                               Consumer& consumer) {
  std::vector<const PolygonLayer*> layers;
  layers.reserve(matchers.size());
  for (const auto& matcher : matchers) layers.push_back(&matcher->layer());
  std::unique_ptr<Query> query = compile(job, files, std::move(layers), consumer, job.warnings);
  query->matchers = std::move(matchers);
  return query;
}

ScanCost cost_of(const Job& job, std::span<JobFile* const> files, const Needs& needs,
                 DeviceWork work, const PolygonMatcher* matcher) {
  ScanCost cost{.all = {.points = 0},
                .inputs = files.size(),
                .locates = needs.polygons,
                .writes_points = needs.output != nullptr};
  for (const JobFile* file : files) {
    const SourceInfo& info = file->info;
    cost.all.add(info);
    if (!file->gpu_can_decode) continue;
    // Until the polygons are loaded, an input with an index may turn out to need no decoding.
    double share = 1;
    if (info.indexed && needs.unmatched != Needs::Unmatched::decoded) {
      const Box bounds = info.claimed_bounds.value_or(Box{});
      share = matcher != nullptr ? share_within(bounds, matcher->index().bounds()) : 0;
    }
    const bool may_pass_over = job.settings.trust_bounds && needs.may_skip() &&
                               (needs.unmatched == Needs::Unmatched::dropped || info.layered);
    if (may_pass_over && (matcher == nullptr || is_far(info, *matcher))) share = 0;
    cost.add_laz(info, share, work);
  }
  return cost;
}

}  // namespace pinpoly
