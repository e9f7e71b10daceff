#include "commands/terrain/terrain.hpp"

#include "cli/point_command.hpp"

namespace pinpoly::cli {
namespace {

constexpr const char* kTerrainExamples = R"(Examples:
  From the points of class 2:
    pinpoly terrain ground/ --resolution 0.5 -o terrain.tif
  With level lakes, in tiles of 1 km:
    pinpoly terrain ground/ --flatten lakes.gpkg --tile 1000 -o terrain/
  Fill the holes in a raster, within a boundary:
    pinpoly terrain holes.tif -p county.gpkg -o filled.tif)";

std::string water_flag(std::string_view option) {
  if (option == "buffer" || option == "nearest") return "";
  return fmt::format("--flatten-{}", option.substr(option.find('-') + 1));
}

void add_terrain_flags(CLI::App& command, TerrainOptions& options) {
  add_grid_flags(command, options);
  add_enum(command, "--method", {"kriging", "mean"}, options.method,
           "A cell's height: an estimate for its centre (default), or its points' mean");
  add_integer(command, "--iterations", options.iterations, 1'000'000'000,
              "The most sweeps of the gap filling, for each grid (default 200000)");
  command.add_flag("--extend", options.extend,
                   "Fill the whole rectangle, beyond the points' outer edge");
  command.option_defaults()->group("Water");
  auto* flatten =
      add_text(command, "--flatten", options.water.path, "FILE",
               "Make these polygons level, at their own Z or else just below their shores");
  add_text(command, "--flatten-from", options.level_from, "FIELD",
           "The attribute with each polygon's level, in the terrain's unit")
      ->needs(flatten);
  LayerQuery& water = options.water;
  water.flag = water_flag;
  const auto add = [&](const char* option, std::string& value, const char* kind, const char* help) {
    add_text(command, water_flag(option).c_str(), value, kind, help)->needs(flatten);
  };
  add("layer", water.layer, "NAME", "The layer of that file, if it has several");
  add("where", water.where, "SQL", "Flatten only the polygons that meet this condition");
  add("polygons-crs", water.crs, "CRS", "Supply or override that file's CRS");
  add("polygons-geometry", water.geometry, "COLUMN", "Its column of WKT or WKB");
  add("polygons-encoding", water.encoding, "NAME", "The code page of its text");
}

}  // namespace

void add_terrain(CLI::App& app, Console& console) {
  add_point_command(app, console, make_terrain,
                    {"terrain",
                     "Make a terrain model without gaps, from ground points or a raster",
                     "A .tif file, - for a pipe, or with --tile a folder/",
                     kTerrainExamples,
                     true,
                     {"--terrain", "--z-min-from", "--z-max-from", "--transfer", "--zero-copy",
                      "--streams", "--nearest", "--match"}},
                    add_terrain_flags);
}

}  // namespace pinpoly::cli
