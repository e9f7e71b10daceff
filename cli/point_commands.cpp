// The commands that pass over points.
#include "cli/plan_flags.hpp"
#include "cli/summary.hpp"
#include "io/file/paths.hpp"
#include "io/polygons/layer.hpp"
#include "jobs/formats.hpp"
#include "jobs/run.hpp"
#include "stats/cells.hpp"

namespace pinpoly::cli {
namespace {

struct Description {
  const char* purpose;
  const char* output;
  const char* examples;
};

constexpr std::array<Description, kVerbNames.size()> kDescriptions{
    {{"Tag each point with the polygon that it lies in",
      "A file, whose extension picks the format, a folder/, or -", R"(Examples:
  Give the points in building footprints class 6:
    pinpoly classify tile.laz -p buildings.gpkg --class 6 -o out.laz
  Take each class from an attribute, on the GPU:
    pinpoly classify tile.laz -p land.shp --class-from kind \
        --class-map 'building=6,water=9' --backend cuda -o out.laz
  Add polygon_id and the zone's name to each row of a table:
    pinpoly classify trips.csv --x lon --y lat -p zones.shp --field zone -o out.csv
  Give a row for every polygon that holds the point, as a GeoPackage:
    pinpoly classify fixes.parquet -p areas.gpkg --overlap all -o out.gpkg)"},
     {"Keep the points that lie in any polygon",
      "A file, whose extension picks the format, a folder/, or -", R"(Examples:
  Cut a site out of a folder of tiles:
    pinpoly clip tiles/ -p site.gpkg -o site.laz
  Remove everything within 2 m of a building:
    pinpoly clip tile.laz -p buildings.gpkg --buffer 2 --invert -o open.laz
  Take a box out of a COPC file, reading only that part:
    pinpoly clip city.copc.laz --bbox 84900,447500,85000,447600 -o box.copc.laz)"},
     {"Write a file for each polygon, or each value of a field",
      "A template such as 'out/{name}.laz', or a folder/", R"(Examples:
  A file for each plot, with a margin of 5 m:
    pinpoly split tiles/ -p plots.shp --buffer 5 -o 'plots/{plot_id}.laz'
  A table for each borough:
    pinpoly split trips.parquet -p zones.shp -o 'trips/{borough}.parquet')"},
     {"Write a row of counts and statistics for each polygon",
      "A table, a GDAL layer with the polygons, or -", R"(Examples:
  Count the points in each polygon:
    pinpoly stats trips.csv -p zones.shp --field zone -o counts.csv
  Roof heights, ready for a map:
    pinpoly stats tiles/ -p buildings.gpkg --only-class 6 --value z --percentile 50,95 -o roofs.gpkg
  Break the counts down by class:
    pinpoly stats tile.laz -p parcels.gpkg --by classification -o -)"},
     {"Draw the points, and any polygons, as a PNG", "A .png file, or -", R"(Examples:
  See whether points and polygons line up:
    pinpoly preview tile.laz -p buildings.gpkg -o check.png
  Draw a whole survey by height:
    pinpoly preview tiles/ --colour-by height -o survey.png)"},
     {"Find the ground in lidar, and give it class 2", "A .laz or .las file, a folder/, or -",
      R"(Examples:
  One tile:
    pinpoly ground tile.laz -o ground.laz
  A survey, with no seams between its tiles, leaving out known noise:
    pinpoly ground tiles/ --ignore-class 7,18 -o ground/)"},
     {"Make a terrain model without gaps, from ground points or a raster", "A .tif file, or -",
      R"(Examples:
  From the points of class 2:
    pinpoly terrain ground/ --resolution 0.5 -o terrain.tif
  Fill the holes in a raster, within a boundary:
    pinpoly terrain holes.tif -p county.gpkg -o filled.tif)"}}};

void add_stats_flags(CLI::App& command, Plan& plan) {
  StatsOptions& stats = plan.stats;
  auto* values = command
                     .add_option("--value", stats.values,
                                 "Add this field's min, max, mean, sum and std; repeatable")
                     ->allow_extra_args(false)
                     ->option_text("FIELD");
  add_list(
      command, "--percentile",
      [&stats](const std::string& word) {
        stats.percentiles.push_back(parse_real("--percentile", word, 0, 100));
      },
      "Add these percentiles of each value")
      ->option_text("P,...")
      ->needs(values);
  command
      .add_option_function<std::string>(
          "--percentile-error",
          [&stats](const std::string& word) {
            stats.percentile_error = parse_real("--percentile-error", word, 1e-7, 0.5);
          },
          "Their greatest error, as a share of the range (default 0.001)")
      ->option_text("SHARE");
  command.add_option("--by", stats.by, "A row for each value of this field in each polygon")
      ->option_text("FIELD");
  plan.choice.drops_withheld = true;
  command.add_flag_callback(
      "--keep-withheld", [&plan] { plan.choice.drops_withheld = false; },
      "Count withheld points too");
}

void add_result_flags(CLI::App& command, Plan& plan) {
  using enum Verb;
  const Verb verb = plan.verb;
  command.option_defaults()->group("Result");
  command.add_option("-o,--output", plan.output, kDescriptions[static_cast<size_t>(verb)].output)
      ->required()
      ->option_text("OUT");
  if (verb == ground) {
    add_choice(
        command, "--format", {"las", "laz", "copc"},
        [&plan](size_t i) { plan.format = kFormatNames[i]; },
        "The output's format, whatever its extension");
  }
  if (plan.solves()) {
    plan.choice.drops_withheld = true;
    return add_grid_flags(command, plan);
  }
  if (verb != preview) {
    const std::vector<std::string> formats(kFormatNames.begin(), kFormatNames.end());
    add_choice(
        command, "--format", formats, [&plan, formats](size_t i) { plan.format = formats[i]; },
        "The output's format, whatever its extension");
    command.add_flag_callback(
        "--no-formula-guard", [&plan] { plan.formula_guard = false; },
        "In CSV, leave text that a spreadsheet would run as it is");
  }
  if (verb != clip)
    command.add_option("--id", plan.id, "What polygon_id holds (default: the FID)")
        ->option_text("FIELD");
  if (verb == classify || verb == stats) {
    command.add_option("--field", plan.fields, "Copy this attribute of the polygons; repeatable")
        ->allow_extra_args(false)
        ->option_text("FIELD");
    command.add_option("--prefix", plan.prefix, "Put this before polygon_id and each --field")
        ->option_text("TEXT");
  }
  plan.overlap = verb == split || verb == stats ? Overlap::all : Overlap::first;
  if (verb == preview) {
    add_enum(command, "--overlap", {"first", "last", "smallest"}, plan.overlap,
             "A point in several polygons (default: first)");
    add_choice(
        command, "--colour-by,--color-by", {"polygon", "class", "height"},
        [&plan](size_t i) { plan.colouring = static_cast<Colouring>(i); },
        "Default: polygon, or height without polygons");
    command.add_option("--size", plan.picture_size, "The map's longer side (default 1000)")
        ->check(CLI::Range(200, 8000))
        ->option_text("PIXELS");
  } else if (verb != clip) {
    add_enum(command, "--overlap", {"first", "last", "smallest", "all"}, plan.overlap,
             verb == classify ? "A point in several polygons (default: first); all repeats its row"
                              : "A point in several polygons (default: all)");
  }
  if (verb == clip) command.add_flag("--invert", plan.invert, "Keep exactly the other points");
  if (verb == split)
    command.add_flag("--keep-empty", plan.keep_empty,
                     "Write a file for a polygon without points too");
  if (verb == stats) add_stats_flags(command, plan);
}

void remove_flags_of_no_use(CLI::App& command, Verb verb) {
  std::vector<std::string> flags{"--z-min-from", "--z-max-from", "--transfer", "--zero-copy",
                                 "--streams"};
  if (verb == Verb::terrain) flags.insert(flags.end(), {"--nearest", "--shard"});
  if (verb == Verb::ground) {
    flags.insert(flags.end(), {"--z", "--points-layer", "--x", "--y", "--geometry", "--pair-order",
                               "--delimiter", "--decimal", "--encoding", "--skip-lines", "--header",
                               "--no-header", "--ragged"});
  }
  for (const std::string& flag : flags) command.remove_option(command.get_option(flag));
}

std::string identity(const CLI::App& command) {
  std::map<std::string, CLI::results_t> given;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    const bool names_files = option->get_positional() || name == "--polygons" ||
                             name == "--output" || name == "--format";
    if (option->count() > 0 && !names_files && option->get_group() != kRunGroup &&
        option->get_group() != kSpeedGroup)
      given[name] = option->results();
  }
  std::string text = command.get_name();
  for (const auto& [name, words] : given) {
    for (const std::string& word : words) text += fmt::format(" {} {}:{}", name, word.size(), word);
  }
  return text;
}

void settle(Plan& plan) {
  const auto require = [](bool condition, const char* fault) {
    if (!condition) throw UsageError("{}", fault);
  };
  const PointChoice& choice = plan.choice;
  const bool needs_polygons = (plan.verb != Verb::preview && !plan.solves()) ||
                              plan.colouring == Colouring::polygon || plan.nearest ||
                              plan.buffer != 0 || choice.heights_by_polygon() || !plan.id.empty();
  require(!plan.polygons.empty() || !needs_polygons,
          "--polygons is required\n  Name a file or give WKT with -p, or a box with --bbox.");
  require(choice.z_min.value_or(-Box::kFar) <= choice.z_max.value_or(Box::kFar),
          "--z-min is above --z-max");
  require(plan.stats.values.size() <= stats::kMostValues, "stats takes at most 255 values");
  require(
      !is_remote(plan.output) || !plan.output.starts_with("http"),
      "a web server cannot take an output\n  Name an s3://, gs:// or az:// path, or a local one.");
  if (plan.polygons_name.empty() && is_polygon_text(plan.polygons))
    plan.polygons_name = "the text of -p";
  cli::settle(plan.engine);
}

}  // namespace

void add_point_command(CLI::App& app, Console& console, Verb verb) {
  const auto plan = std::make_shared<Plan>(Plan{.verb = verb});
  const Description& about = kDescriptions[static_cast<size_t>(verb)];
  CLI::App& command = *app.add_subcommand(kVerbNames[static_cast<size_t>(verb)], about.purpose);
  command.footer(about.examples);
  command.option_defaults()->group(kRunGroup);
  add_config_flag(command);
  add_console_flags(command, console);
  command
      .add_option("POINTS", plan->points, "Files, folders, patterns, @list.txt, or - for a pipe")
      ->required()
      ->option_text(" ");
  add_report_flag(command, plan->files);
  add_trace_flags(command, plan->files);
  command.add_flag("--strict", plan->strict, "Make every warning an error");
  add_batch_flags(command, plan->batch);
  if (verb != Verb::ground) add_polygon_flags(command, *plan);
  add_result_flags(command, *plan);
  if (verb == Verb::classify) add_lidar_flags(command, *plan);
  add_choice_flags(command, *plan);
  add_table_flags(command, *plan);
  add_engine_flags(command, plan->engine);
  if (plan->solves()) remove_flags_of_no_use(command, verb);

  command.callback([plan, &command, &console] {
    settle(*plan);
    plan->identity = identity(command);
    const Report report = run_plan(*plan, console.host());
    if (plan->files.report != "-") console.print(report.plan_text);
    console.summary(summary(report, *plan), report.counts);
    const size_t failed = report.count(FileResult::Status::failed);
    if (failed == 0) return;
    throw CLI::RuntimeError(
        failed == report.files.size() || plan->batch.fail_fast ? kFailed : kSomeFilesFailed);
  });
}

}  // namespace pinpoly::cli
