#include "jobs/classify.hpp"

#include <array>
#include <charconv>

#include "cli/commands.hpp"
#include "io/csv/dialect.hpp"
#include "io/las/record_editor.hpp"
#include "jobs/formats.hpp"
#include "support/text.hpp"

namespace pinpoly::cli {
namespace {

constexpr const char* kExamples = R"(Examples:
  Give the points in building footprints class 6:
    pinpoly classify tile.laz -p buildings.gpkg --class 6 -o out.laz
  Take each class from an attribute, on the GPU:
    pinpoly classify tile.laz -p land.shp --class-from kind \
        --class-map 'building=6,water=9' --backend cuda -o out.laz
  Add polygon_id and the zone's name to each row of a table:
    pinpoly classify trips.csv --x lon --y lat -p zones.shp --field zone -o out.csv
  Give a row for every polygon that holds the point, as a GeoPackage:
    pinpoly classify fixes.parquet -p areas.gpkg --overlap all -o out.gpkg)";

/// Always in base ten: classes are often written with a leading zero.
int parse_integer(std::string_view flag, const std::string& text, int most) {
  int value = -1;
  const char* end = text.data() + text.size();
  if (std::from_chars(text.data(), end, value).ptr != end || value < 0 || value > most) {
    throw UsageError("{}: '{}' is not a whole number from 0 to {}", flag, text, most);
  }
  return value;
}

CLI::Option* add_integer(CLI::App& command, const std::string& flag, std::optional<int>& value,
                         int most, const std::string& help) {
  const auto take = [=, &value](const std::string& text) {
    value = parse_integer(flag, text, most);
  };
  return command.add_option_function<std::string>(flag, take, help)->option_text("N");
}

void parse_class_map(const std::string& text, std::map<std::string, int>& map) {
  for (const std::string& pair : csv::split_row(text, ',')) {
    const size_t equals = pair.rfind('=');
    if (equals == std::string::npos) {
      throw UsageError("--class-map: '{}' is not VALUE=CLASS\n  Write it as 'building=6,water=9'.",
                       pair);
    }
    const std::string value = CLI::detail::trim_copy(pair.substr(0, equals));
    const int number =
        parse_integer("--class-map", CLI::detail::trim_copy(pair.substr(equals + 1)), UINT8_MAX);
    if (!map.emplace(value, number).second) throw UsageError("--class-map names '{}' twice", value);
  }
}

void add_input_flags(CLI::App& command, ClassifyPlan& plan) {
  command.option_defaults()->group("Input");
  command.add_option("-p,--polygons", plan.polygons, "Polygons, in any format that GDAL reads")
      ->required()
      ->option_text("FILE");
  command.add_option("--layer", plan.layer, "The layer, if the file has several")
      ->option_text("NAME");
  command.add_option("--where", plan.where, "Use only the polygons that meet this condition")
      ->option_text("SQL");
  command
      .add_option("--points-layer", plan.points_layer,
                  "The layer of points, if their file has several")
      ->option_text("NAME");
  command.add_flag("--wrap-longitude", plan.wrap_longitude,
                   "Let polygons cross longitude 180, and longitudes run to 360");
  command.add_option("--points-crs", plan.points_crs, "Supply or override the points' CRS")
      ->option_text("CRS");
  command.add_option("--polygons-crs", plan.polygons_crs, "Supply or override the polygons' CRS")
      ->option_text("CRS");
}

char parse_delimiter(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos) return text.front();
  throw UsageError("--delimiter: '{}' is not one character, tab or space", text);
}

void add_table_flags(CLI::App& command, ClassifyPlan& plan) {
  command.option_defaults()->group("Tables (each overrides a guess)");
  ColumnChoice& columns = plan.columns;
  csv::TextOptions& text = plan.text;
  auto* x = command.add_option("--x", columns.x, "The x or longitude, by name or by number from 1")
                ->option_text("COLUMN");
  auto* y = command.add_option("--y", columns.y, "The y or latitude")->option_text("COLUMN");
  command.add_option("--geometry", columns.geometry, "One column of points: WKT, WKB or pairs")
      ->option_text("COLUMN")
      ->excludes(x, y);
  add_choice(
      command, "--pair-order", {"lat-lon", "lon-lat"},
      [&](size_t i) { columns.pair_order = static_cast<PairOrder>(i); },
      "The order within such a pair");
  command
      .add_option_function<std::string>(
          "--delimiter", [&](const std::string& word) { text.separator = parse_delimiter(word); },
          "One character, tab or space")
      ->option_text("CHAR");
  add_choice(
      command, "--decimal", {"point", "comma"}, [&](size_t i) { text.decimal_comma = i == 1; },
      "The decimal mark");
  add_choice(
      command, "--encoding", {csv::kEncodingNames.begin(), csv::kEncodingNames.end()},
      [&](size_t i) { text.encoding = static_cast<csv::Encoding>(i); }, "The text's encoding");
  command.add_option("--skip-lines", text.skip_lines, "Lines above the table, which are copied")
      ->option_text("N");
  auto* header = command.add_flag_callback(
      "--header", [&] { text.header = true; }, "The table's first row has the names");
  command.add_flag_callback(
             "--no-header", [&] { text.header = false; }, "It is data")
      ->excludes(header)
      ->option_text(" ");
  command.add_flag("--ragged", text.ragged, "Accept rows with more fields than the header");
}

void add_result_flags(CLI::App& command, ClassifyPlan& plan) {
  command.option_defaults()->group("Result");
  command
      .add_option("-o,--output", plan.output,
                  "A file, whose extension picks the format, a folder/, or -")
      ->required()
      ->option_text("OUT");
  const std::vector<std::string> formats(kFormatNames.begin(), kFormatNames.end());
  add_choice(
      command, "--format", formats, [&plan, formats](size_t i) { plan.format = formats[i]; },
      "The output's format, whatever its extension");
  command.add_option("--id", plan.id, "What polygon_id holds (default: the FID)")
      ->option_text("FIELD");
  command.add_option("--field", plan.fields, "Copy this attribute to the points; repeatable")
      ->allow_extra_args(false)
      ->option_text("FIELD");
  command.add_option("--prefix", plan.prefix, "Put this before the names of the new columns")
      ->option_text("TEXT");
  add_enum(command, "--boundary", {"inside", "outside", "unique"}, plan.boundary,
           "A point exactly on an edge (default: inside)");
  add_enum(command, "--overlap", {"first", "last", "smallest", "all"}, plan.overlap,
           "A point in several polygons (default: first); all repeats its row");
  command.add_flag_callback(
      "--no-formula-guard", [&plan] { plan.formula_guard = false; },
      "In CSV, leave text that a spreadsheet would run as it is");
}

void add_lidar_flags(CLI::App& command, ClassifyPlan& plan) {
  command.option_defaults()->group(
      "Lidar (a class or flag replaces polygon_id, unless --id is given)");
  auto* one_class =
      add_integer(command, "--class", plan.class_value, UINT8_MAX, "The class for matched points");
  auto* from =
      command.add_option("--class-from", plan.class_from, "Take that class from this attribute")
          ->option_text("FIELD")
          ->excludes(one_class);
  command
      .add_option_function<std::string>(
          "--class-map",
          [&plan](const std::string& text) { parse_class_map(text, plan.class_map); },
          "Classes for its values; points of other values keep theirs")
      ->option_text("'VALUE=N,...'")
      ->needs(from);
  add_integer(command, "--class-outside", plan.class_outside, UINT8_MAX,
              "The class for unmatched points");
  static constexpr std::array kFlags{las::Flag::withheld, las::Flag::synthetic, las::Flag::keypoint,
                                     las::Flag::overlap};
  add_choice(
      command, "--set-flag", {"withheld", "synthetic", "keypoint", "overlap"},
      [&plan](size_t i) { plan.flags |= static_cast<uint8_t>(kFlags[i]); },
      "Set this flag on matched points; repeatable")
      ->take_all();
  add_integer(command, "--point-format", plan.point_format, laz::PointFormat::kLast,
              "Upgrade to this point format");
}

std::string summary(const Report& report) {
  const double share = report.points == 0 ? 0
                                          : 100 * static_cast<double>(report.matched) /
                                                static_cast<double>(report.points);
  const std::string engine = report.transfer
                                 ? fmt::format("{} ({})", report.device, name(*report.transfer))
                                 : counted(report.threads, "CPU thread");
  const std::string rows =
      report.rows == report.points ? "" : ", giving " + counted(report.rows, "row") + ',';
  return fmt::format("{} of {} matched ({:.1f}%){} in {:.2f} s on {}", with_commas(report.matched),
                     counted(report.points, "point"), share, rows, report.seconds, engine);
}

}  // namespace

void add_classify(CLI::App& app, Console& console) {
  struct Flags {
    ClassifyPlan plan;
    std::vector<std::string> points;
    bool quiet = false;
    bool verbose = false;
  };
  const auto flags = std::make_shared<Flags>();
  CLI::App& command =
      *app.add_subcommand("classify", "Tag each point with the polygon that it lies in");
  command.footer(kExamples);
  command
      .add_option("POINTS", flags->points,
                  "LAS, LAZ, text, Parquet, Arrow, a GDAL layer, or - for a pipe")
      ->required()
      ->option_text(" ");
  add_report_flag(command, flags->plan.files);
  add_trace_flags(command, flags->plan.files);
  command.add_flag("--strict", flags->plan.strict, "Make every warning an error");
  command.add_flag("-q,--quiet", flags->quiet, "Show only errors");
  command.add_flag("-v,--verbose", flags->verbose, "Explain each choice");
  add_input_flags(command, flags->plan);
  add_result_flags(command, flags->plan);
  add_table_flags(command, flags->plan);
  add_lidar_flags(command, flags->plan);
  add_engine_flags(command, flags->plan.engine);

  command.callback([flags, &console] {
    if (flags->points.size() > 1) {
      throw UsageError("classify takes one point file, and got {}\n  Run it once for each.",
                       listed(flags->points, 3));
    }
    flags->plan.points = flags->points.front();
    settle(flags->plan.engine);
    console.set_verbosity(flags->quiet, flags->verbose);
    console.summary(summary(classify(flags->plan, console.host())));
  });
}

}  // namespace pinpoly::cli
