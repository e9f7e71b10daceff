// Tells the formats of point files apart.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "io/file/local_copy.hpp"
#include "jobs/report.hpp"

namespace pinpoly {

struct Input {
  enum class Kind : uint8_t { lidar, text, parquet, arrow, layer };

  /// By its content, or else by its name: a broken tile should be reported as broken LAS.
  static Input open(const std::string& path);

  Kind kind;
  std::optional<InputStream> stream;  ///< For text and Arrow, which are read in order.
  /// What to open the others by. If they need seeking and come through a pipe, it leads to a copy.
  std::string name;
  std::shared_ptr<LocalCopy> copy;
};

enum class Format : uint8_t {
  las,
  laz,
  copc,
  text,
  parquet,
  arrow_file,
  arrow_stream,
  layer,
  totals,
  png,
  raster
};

/// What `--format` takes. Each but "copc" is the extension too.
constexpr std::array kFormatNames{"las",   "laz",    "copc", "csv",  "tsv", "parquet",
                                  "arrow", "arrows", "shp",  "gpkg", "fgb", "geojson"};

struct OutputChoice {
  std::string path;
  Format format = Format::text;
  Compression compression = Compression::none;
  char separator = ',';  ///< For text that is made from another format.
  std::string driver;    ///< For a layer.
  /// `path` is a folder that takes a file for each of an input folder's, or `split`'s template.
  bool many = false;
  std::string folder;           ///< To create first, if any.
  std::string added_extension;  ///< For a template that has none.

  /// Whether `stats` writes the polygons too.
  bool has_shapes() const;

  bool is_lidar() const noexcept {
    return format == Format::las || format == Format::laz || format == Format::copc;
  }
};

/// Whether `-o` names a folder.
bool names_folder(const std::string& output);
/// Where an input goes in that folder.
std::string path_in_folder(const Plan& plan, const FileResult& input);
/// Resolves `-o` and `--format` for an input, and touches nothing.
OutputChoice choose_output(const Plan& plan, const FileResult& input, Input::Kind kind,
                           bool per_input);

/// Whether the extension is that of a format of points.
bool is_named_as_points(const std::string& name);
/// Whether GDAL finds a raster in a file that is not named as points.
bool is_raster(const std::string& path);
/// Those of a folder's files that make up a batch, all of one family of formats. None if the
/// folder is one data set.
std::vector<std::string> point_files_among(const std::string& folder,
                                           const std::vector<std::string>& names);

/// "out/tile.copc.laz" gives "out/tile".
std::string without_extension(const std::string& path);

}  // namespace pinpoly
