#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "geometry/polygon_set.hpp"
#include "geometry/predicates.hpp"
#include "io/csv/sample.hpp"
#include "jobs/job.hpp"

namespace pinpoly {

enum class Verb : uint8_t { classify, clip, split, stats, preview, ground, terrain };
constexpr std::array kVerbNames{"classify", "clip",   "split",  "stats",
                                "preview",  "ground", "terrain"};

enum class Returns : uint8_t { first, last, single };
enum class Colouring : uint8_t { polygon, classes, height };

struct PointChoice {
  std::vector<int> only_classes;
  std::vector<int> ignored_classes;
  std::optional<Returns> returns;
  std::string z;
  std::string terrain;  ///< A raster, above which heights count.
  std::optional<double> z_min;
  std::optional<double> z_max;
  std::string z_min_from;
  std::string z_max_from;
  bool drops_withheld = false;

  bool heights_by_polygon() const noexcept { return !z_min_from.empty() || !z_max_from.empty(); }
  bool has_range() const noexcept { return z_min || z_max || heights_by_polygon(); }
};

struct StatsOptions {
  std::vector<std::string> values;
  std::vector<double> percentiles;
  double percentile_error = 0.001;
  std::string by;
};

/// For `ground` and `terrain`. Lengths are in metres.
struct GridOptions {
  std::optional<double> resolution;
  std::optional<int> iterations;
  terrain::ClothSettings given;
  bool extend = false;

  terrain::ClothSettings cloth() const noexcept {
    terrain::ClothSettings settings = given;
    settings.resolution = resolution.value_or(given.resolution);
    settings.iterations = iterations.value_or(given.iterations);
    return settings;
  }
};

struct Shard {
  size_t number = 0;
  size_t count = 1;
};

struct BatchOptions {
  Shard shard;
  bool resume = false;
  bool fail_fast = false;
  bool dry_run = false;
};

/// A command that passes over points, flag by flag. docs/commands.md gives their meanings.
struct Plan {
  Verb verb = Verb::classify;
  /// The flags that bear on the results, in a fixed form, without the names of any files.
  std::string identity;

  std::vector<std::string> points;
  std::string points_crs;
  std::string points_layer;
  ColumnChoice columns;
  csv::TextOptions text;
  PointChoice choice;

  std::string polygons;  ///< A path or text. `preview`, `ground` and `terrain` may have none.
  std::string polygons_name;
  std::string layer;
  std::string where;
  std::string polygons_crs;
  Boundary boundary = Boundary::inside;
  Overlap overlap = Overlap::first;
  bool wrap_longitude = false;
  double buffer = 0;
  std::optional<double> nearest;

  std::string output;
  std::string format;
  std::string id;
  std::vector<std::string> fields;
  std::string prefix;
  bool formula_guard = true;

  std::optional<int> class_value;
  std::string class_from;
  std::map<std::string, int> class_map;
  std::optional<int> class_outside;
  uint8_t flags = 0;  ///< Bits of las::Flag.
  std::optional<int> point_format;

  bool invert = false;
  bool keep_empty = false;
  StatsOptions stats;
  GridOptions grid;
  std::optional<Colouring> colouring;
  size_t picture_size = 1000;

  BatchOptions batch;
  EngineOptions engine;
  RunFiles files;
  bool strict = false;

  bool sets_classes() const noexcept { return class_value || !class_from.empty() || class_outside; }
  bool edits_points() const noexcept { return sets_classes() || flags != 0; }
  bool writes_points() const noexcept { return verb == Verb::split || may_fill_folder(); }
  /// Whether each input may have an output of its own.
  bool may_fill_folder() const noexcept {
    return verb == Verb::classify || verb == Verb::clip || verb == Verb::ground;
  }
  /// Whether it runs a solver, which is then the only work for a GPU.
  bool solves() const noexcept { return verb == Verb::ground || verb == Verb::terrain; }
  /// Whether nothing is wanted of unmatched points.
  bool drops_unmatched() const noexcept {
    return verb == Verb::split || verb == Verb::stats || (verb == Verb::clip && !invert);
  }
};

}  // namespace pinpoly
