#include "cli/plan_flags.hpp"

#include <array>
#include <charconv>

#include "io/csv/dialect.hpp"
#include "io/las/record_editor.hpp"
#include "io/points/parse.hpp"

namespace pinpoly::cli {
namespace {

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

char parse_delimiter(const std::string& text) {
  if (text == "tab" || text == "\\t") return '\t';
  if (text == "space") return ' ';
  if (text.size() == 1 && text.find_first_of("\"\r\n") == std::string::npos) return text.front();
  throw UsageError("--delimiter: '{}' is not one character, tab or space", text);
}

template <class Value>
CLI::Option* add_real(CLI::App& command, const std::string& flag, Value& value, double least,
                      double most, const std::string& help) {
  return command.add_option_function<std::string>(
      flag, [=, &value](const std::string& text) { value = parse_real(flag, text, least, most); },
      help);
}

std::string box_as_wkt(const std::string& text) {
  std::vector<double> n;
  for (const std::string& word :
       csv::split_row(text, text.find(',') != std::string::npos ? ',' : ' '))
    n.push_back(parse_real("--bbox", word));
  if (n.size() != 4 || !(n[0] < n[2] && n[1] < n[3]))
    throw UsageError("--bbox: '{}' is not XMIN,YMIN,XMAX,YMAX, with each minimum below its maximum",
                     text);
  return fmt::format("POLYGON (({0} {1}, {2} {1}, {2} {3}, {0} {3}, {0} {1}))", n[0], n[1], n[2],
                     n[3]);
}

Shard parse_shard(const std::string& text) {
  const size_t slash = text.find('/');
  if (slash == std::string::npos) throw UsageError("--shard: '{}' is not I/N, as in 0/8", text);
  const int count = parse_integer("--shard", text.substr(slash + 1), INT32_MAX);
  const int number = parse_integer("--shard", text.substr(0, slash), INT32_MAX);
  if (number >= count) throw UsageError("--shard {}: I counts from 0, and must be below N", text);
  return {static_cast<size_t>(number), static_cast<size_t>(count)};
}

}  // namespace

double parse_real(std::string_view flag, const std::string& text, double least, double most) {
  const double value = parse_number(text, false);
  if (std::isnan(value)) throw UsageError("{}: '{}' is not a number", flag, text);
  if (value < least || value > most)
    throw UsageError("{}: {} is not from {} to {}", flag, text, least, most);
  return value + 0.0;
}

CLI::Option* add_list(CLI::App& command, const std::string& flag,
                      const std::function<void(const std::string&)>& take,
                      const std::string& help) {
  const auto take_all = [take](const CLI::results_t& words) {
    for (const std::string& word : words) std::ranges::for_each(csv::split_row(word, ','), take);
    return true;
  };
  return command.add_option(flag, CLI::callback_t(take_all), help)->take_all();
}

void add_polygon_flags(CLI::App& command, Plan& plan) {
  command.option_defaults()->group("Polygons");
  auto* polygons = command
                       .add_option("-p,--polygons", plan.polygons,
                                   "Any format that GDAL reads, or WKT or GeoJSON text")
                       ->option_text("FILE");
  command
      .add_option_function<std::string>(
          "--bbox",
          [&plan](const std::string& text) {
            plan.polygons = box_as_wkt(text);
            plan.polygons_name = "--bbox";
          },
          "A box as the one polygon")
      ->option_text("XMIN,YMIN,XMAX,YMAX")
      ->excludes(polygons);
  command.add_option("--layer", plan.layer, "The layer, if the file has several")
      ->option_text("NAME");
  command.add_option("--where", plan.where, "Use only the polygons that meet this condition")
      ->option_text("SQL");
  command.add_option("--polygons-crs", plan.polygons_crs, "Supply or override the polygons' CRS")
      ->option_text("CRS");
  command.add_flag("--wrap-longitude", plan.wrap_longitude,
                   "Let polygons cross longitude 180, and longitudes run to 360");
  add_enum(command, "--boundary", {"inside", "outside", "unique"}, plan.boundary,
           "A point exactly on an edge (default: inside)");
  add_real(command, "--buffer", plan.buffer, -1e6, 1e6,
           "Grow the polygons by this, or shrink them if it is negative")
      ->option_text("METRES");
  add_real(command, "--nearest", plan.nearest, 0, 1e150,
           "Give an unmatched point the closest polygon within this")
      ->option_text("METRES");
}

void add_choice_flags(CLI::App& command, Plan& plan) {
  command.option_defaults()->group("Choosing points (the others count as unmatched)");
  PointChoice& choice = plan.choice;
  const auto add_classes = [&](const std::string& flag, std::vector<int>& classes,
                               const char* help) {
    add_list(
        command, flag,
        [flag, &classes](const std::string& word) {
          classes.push_back(parse_integer(flag, word, UINT8_MAX));
        },
        help)
        ->option_text("N,...");
  };
  add_classes("--only-class", choice.only_classes, "Only points of these classes");
  add_classes("--ignore-class", choice.ignored_classes, "All but these");
  add_choice(
      command, "--returns", {"first", "last", "single"},
      [&choice](size_t i) { choice.returns = static_cast<Returns>(i); },
      "Only these returns of each pulse");
  add_real(command, "--z-min", choice.z_min, -Box::kFar, Box::kFar,
           "The least height, in the file's unit")
      ->option_text("Z");
  add_real(command, "--z-max", choice.z_max, -Box::kFar, Box::kFar, "The greatest")
      ->option_text("Z");
  command.add_option("--z-min-from", choice.z_min_from, "Each polygon's own least height")
      ->option_text("FIELD");
  command.add_option("--z-max-from", choice.z_max_from, "Its greatest")->option_text("FIELD");
  if (plan.verb != Verb::preview && !plan.solves()) {
    command
        .add_option("--terrain", choice.terrain,
                    "Count heights from this raster, and give the value hag")
        ->option_text("FILE.tif");
  }
  command.add_option("--z", choice.z, "The points' height, if it is not named z or the like")
      ->option_text("COLUMN");
}

void add_grid_flags(CLI::App& command, Plan& plan) {
  command.option_defaults()->group("Solver");
  GridOptions& grid = plan.grid;
  const bool cloth = plan.verb == Verb::ground;
  add_real(command, "--resolution", grid.resolution, cloth ? 0.05 : 0.001, cloth ? 100 : 1e6,
           "The side of a cell (default 1)")
      ->option_text("METRES");
  add_integer(command, "--iterations", grid.iterations, 1'000'000'000,
              cloth ? "The most steps for each cloth (default 2000)"
                    : "The most sweeps for each grid (default 200000)");
  if (!cloth) {
    command.add_flag("--extend", grid.extend,
                     "Fill the whole rectangle, beyond the points' outer edge");
    return;
  }
  add_real(command, "--threshold", grid.given.threshold, 0, 100,
           "How far above the cloth ground may lie on flat land (default 0.3)")
      ->option_text("METRES");
  add_real(command, "--rigidness", grid.given.rigidness, 0.05, 20,
           "Above 1 for larger buildings, below for sharper ridges")
      ->option_text("FACTOR");
  command.add_flag_callback(
      "--no-slope-smoothing", [&grid] { grid.given.follows_slopes = false; },
      "Do not let ground spread from where the cloth touches");
}

void add_batch_flags(CLI::App& command, BatchOptions& batch) {
  command.option_defaults()->group(kRunGroup);
  command.add_flag("--resume", batch.resume, "Redo only what is missing or out of date");
  command.add_flag("--fail-fast", batch.fail_fast, "Stop at the first file that fails");
  command.add_flag("--dry-run", batch.dry_run, "Check what is cheap to check, and print the plan");
  command
      .add_option_function<std::string>(
          "--shard", [&batch](const std::string& text) { batch.shard = parse_shard(text); },
          "Take share I, from 0, of N shares of the files")
      ->option_text("I/N");
}

void add_table_flags(CLI::App& command, Plan& plan) {
  command.option_defaults()->group("Points (each overrides a guess)");
  command.add_option("--points-crs", plan.points_crs, "Supply or override the points' CRS")
      ->option_text("CRS");
  command
      .add_option("--points-layer", plan.points_layer,
                  "The layer of points, if their file has several")
      ->option_text("NAME");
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

void add_lidar_flags(CLI::App& command, Plan& plan) {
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

}  // namespace pinpoly::cli
