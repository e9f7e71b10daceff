// Tells the formats of point files apart.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "io/file/input_stream.hpp"

namespace pinpoly {

struct Input {
  enum class Kind : uint8_t { lidar, text, parquet, arrow, layer };

  /// By its content, or else by its name: a broken tile should be reported as broken LAS.
  static Input open(const std::string& path);

  Kind kind;
  std::optional<InputStream> stream;  ///< For text and Arrow, which may come through a pipe.
};

enum class Format : uint8_t { las, laz, copc, text, parquet, arrow_file, arrow_stream, layer };

/// What `--format` takes. Each but "copc" is the extension too.
constexpr std::array kFormatNames{"las",   "laz",    "copc", "csv",  "tsv", "parquet",
                                  "arrow", "arrows", "shp",  "gpkg", "fgb", "geojson"};

struct OutputChoice {
  std::string path;
  Format format = Format::text;
  Compression compression = Compression::none;
  char separator = ',';  ///< For text that is made from another format.
  std::string driver;    ///< For a layer.
  /// `path` is a folder that takes a file for each of an input folder's.
  bool mirrors = false;

  bool is_lidar() const noexcept {
    return format == Format::las || format == Format::laz || format == Format::copc;
  }
};

/// Resolves `-o` and `--format`. For `dir/` the output takes the input's name, and the folder is
/// created.
OutputChoice choose_output(const std::string& input, Input::Kind kind, const std::string& output,
                           const std::string& format);

/// "out/tile.copc.laz" gives "out/tile".
std::string without_extension(const std::string& path);

}  // namespace pinpoly
