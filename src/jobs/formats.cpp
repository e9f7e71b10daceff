#include "jobs/formats.hpp"

#include <algorithm>
#include <filesystem>

#include "io/ipc/ipc.hpp"
#include "io/las/las_file.hpp"
#include "io/ogr/ogr.hpp"
#include "io/parquet/parquet_file.hpp"
#include "io/raster/reader.hpp"
#include "jobs/commands/split_names.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

namespace fs = std::filesystem;

struct Extension {
  std::string_view text;
  Format format;
};

constexpr auto kExtensions = std::to_array<Extension>({{".copc.laz", Format::copc},
                                                       {".laz", Format::laz},
                                                       {".las", Format::las},
                                                       {".csv", Format::text},
                                                       {".tsv", Format::text},
                                                       {".txt", Format::text},
                                                       {".xyz", Format::text},
                                                       {".parquet", Format::parquet},
                                                       {".geoparquet", Format::parquet},
                                                       {".arrow", Format::arrow_file},
                                                       {".feather", Format::arrow_file},
                                                       {".ipc", Format::arrow_file},
                                                       {".arrows", Format::arrow_stream}});

const Extension* extension_of(const std::string& path) {
  const std::string lower = lower_case(path);
  const auto* found = std::ranges::find_if(
      kExtensions, [&](const Extension& e) { return lower.ends_with(e.text); });
  return found == kExtensions.end() ? nullptr : found;
}

Compression compression_named(const std::string& path) {
  if (lower_case(path).ends_with(".gz")) return Compression::gzip;
  return lower_case(path).ends_with(".zst") ? Compression::zstd : Compression::none;
}

std::string uncompressed(const std::string& path) {
  return compression_named(path) == Compression::none ? path : path.substr(0, path.rfind('.'));
}

/// Fills in all that follows from a name with the right extension.
void choose_format(const std::string& name, OutputChoice& choice) {
  const Extension* extension = extension_of(name);
  if (extension != nullptr) {
    choice.format = extension->format;
    if (lower_case(name).ends_with(".tsv")) choice.separator = '\t';
    if (lower_case(name).ends_with(".xyz")) choice.separator = ' ';
  } else {
    choice.format = Format::layer;
    choice.driver = ogr::driver_for(lower_case(name).ends_with(".json") ? "any.geojson" : name);
    if (choice.driver.empty()) {
      throw UsageError(
          "{}: the extension names no format that pinpoly writes\n  Use .laz, .csv, .parquet, "
          ".arrow, .gpkg or the like, or name one with --format.",
          choice.path);
    }
  }
  if (choice.compression != Compression::none && choice.format != Format::text) {
    throw UsageError("{}: only text is written as .gz or .zst", choice.path);
  }
}

OutputChoice mirror_of(const std::string& input, const std::string& output,
                       const std::string& format) {
  if (!format.empty() && format != "parquet") {
    throw UsageError(
        "{}: a folder of Parquet is written to a folder only as Parquet\n  Name one file with -o.",
        input);
  }
  if (joined(resolved(output), "").starts_with(joined(resolved(input), ""))) {
    throw UsageError(
        "{}: this output lies within the input\n  pinpoly never changes its inputs. Choose another "
        "folder.",
        output);
  }
  return {.path = output, .format = Format::parquet, .many = true, .folder = output};
}

/// The extension of a GDAL format that these first bytes show, or null.
const char* layer_extension(std::string_view start) {
  if (start.starts_with("SQLite format 3")) return ".gpkg";
  if (start.starts_with("fgb\x03")) return ".fgb";
  const size_t first = start.find_first_not_of("\xEF\xBB\xBF\x1E \t\r\n");
  return first != std::string_view::npos && start[first] == '{' &&
                 start.find("\"type\"") != std::string_view::npos
             ? ".geojson"
             : nullptr;
}

Input open_by_content(const std::string& path) {
  using Kind = Input::Kind;
  if (path.starts_with("/vsi")) return {Kind::layer};  // Only GDAL knows its virtual files.
  if (is_folder(path)) {
    if (parquet::Dataset::recognises(path)) return {Kind::parquet};
    if (is_remote(path) ? path.find(".gdb") != std::string::npos : ogr::recognises(path))
      return {Kind::layer};
    throw Error(
        "{}: it is a folder, with no point files in it\n  Name a file in it, or a pattern such as "
        "'{}'.",
        path, joined(path, "*.dat"));
  }
  InputStream stream(path);
  const std::string_view start = stream.start();
  const std::string name = path.starts_with("http") ? path.substr(0, path.find('?')) : path;
  const Extension* named = extension_of(uncompressed(name));
  const auto is_named = [&](auto... formats) {
    return named != nullptr && ((named->format == formats) || ...);
  };
  const bool in_place = path != "-" && stream.size() && !stream.compressed();
  const auto seeking = [&](Kind kind, const char* extension) -> Input {
    if (in_place) return {kind};
    return {kind, {}, stream.name(), std::make_shared<LocalCopy>(stream, extension)};
  };
  if (ipc::has_signature(start)) return {Kind::arrow, std::move(stream)};
  if (las::has_las_signature(bytes_of(start))) return seeking(Kind::lidar, "");
  if (start.starts_with("PAR1")) return seeking(Kind::parquet, "");
  if (is_named(Format::las, Format::laz, Format::copc)) return {Kind::lidar};
  if (is_named(Format::parquet)) return {Kind::parquet};
  if (is_named(Format::arrow_file, Format::arrow_stream)) return {Kind::arrow, std::move(stream)};
  if (named != nullptr) return {Kind::text, std::move(stream)};
  if (const char* extension = layer_extension(start); extension != nullptr && !in_place)
    return seeking(Kind::layer, extension);
  if (path != "-" && stream.size() &&
      (is_remote(path) ? !ogr::driver_for(name_of(name)).empty() || name.ends_with(".zip") ||
                             layer_extension(start) != nullptr
                       : ogr::recognises(path)))
    return {Kind::layer};
  if (in_place && start.find('\0') != std::string_view::npos && is_raster(path)) {
    throw Error(
        "{}: it is a raster, not points\n  Give it to --terrain for heights above ground, or to "
        "`pinpoly terrain` to fill it.",
        path);
  }
  return {Kind::text, std::move(stream)};
}

std::string extension_for(const std::string& format) {
  return format == "copc" ? ".copc.laz" : "." + format;
}

/// The input's own extension, with any of compression.
std::string extension_like(const std::string& input, Input::Kind kind) {
  if (kind == Input::Kind::parquet) return ".parquet";
  if (input == "-" && kind == Input::Kind::lidar) return ".laz";
  if (input == "-") return kind == Input::Kind::arrow ? ".arrows" : ".csv";
  const std::string name = name_of(input);
  return name.substr(without_extension(uncompressed(name)).size());
}

OutputChoice choose_raster(const std::string& output) {
  const std::string lower = lower_case(output);
  if (lower.ends_with(".tif") || lower.ends_with(".tiff") || lower == "-")
    return {output, Format::raster};
  throw UsageError("{}: terrain writes one GeoTIFF for all inputs\n  Name a .tif file with -o.",
                   output);
}

OutputChoice choose_summary(const Plan& plan) {
  const std::string lower = lower_case(plan.output);
  const bool picture = plan.verb == Verb::preview;
  if (names_folder(plan.output)) {
    throw UsageError(
        "{}: it is a folder, and {} writes one file for all inputs\n  Name a {} file with -o.",
        plan.output, picture ? "preview" : "stats", picture ? ".png" : ".csv, .parquet or .gpkg");
  }
  if (picture && !lower.ends_with(".png") && lower != "-")
    throw UsageError("{}: preview draws a PNG\n  Name a .png file with -o.", plan.output);
  if (picture || lower.ends_with(".totals"))
    return {plan.output, picture ? Format::png : Format::totals};
  OutputChoice choice{.path = plan.output, .compression = compression_named(plan.output)};
  choose_format(!plan.format.empty() ? "any" + extension_for(plan.format)
                : lower == "-"       ? "any.csv"
                                     : uncompressed(plan.output),
                choice);
  if (choice.is_lidar())
    throw UsageError("{}: stats writes a table\n  Name a .csv, .parquet or .gpkg file with -o.",
                     plan.output);
  return choice;
}

}  // namespace

Input Input::open(const std::string& path) {
  Input input = open_by_content(path);
  if (input.name.empty()) input.name = path;
  if (input.kind == Kind::layer && is_remote(path) && !input.copy)
    input.copy = std::make_shared<LocalCopy>(path);
  return input;
}

bool OutputChoice::has_shapes() const {
  return format == Format::layer || lower_case(path).ends_with(".geoparquet");
}

bool names_folder(const std::string& output) {
  return output.ends_with('/') || (!is_remote(output) && is_folder(output));
}

std::string path_in_folder(const Plan& plan, const FileResult& input) {
  if (input.input == "-")
    throw UsageError("standard input has no name to give the output in {}\n  Name a file with -o.",
                     plan.output);
  const std::string& name = input.relative;
  return joined(plan.output, plan.format.empty() ? name
                                                 : without_extension(uncompressed(name)) +
                                                       extension_for(plan.format));
}

bool is_named_as_points(const std::string& name) {
  const std::string lower = lower_case(name);
  return (extension_of(uncompressed(name)) != nullptr && !lower.ends_with(".txt") &&
          !lower.ends_with(".legend.csv")) ||
         std::ranges::any_of(std::array{".gpkg", ".shp", ".fgb", ".geojson"},
                             [&](const char* end) { return lower.ends_with(end); });
}

bool is_raster(const std::string& path) {
  return path != "-" && !is_named_as_points(path) && raster::recognises(path);
}

std::vector<std::string> point_files_among(const std::string& folder,
                                           const std::vector<std::string>& names) {
  const auto family = [](const std::string& name) {
    const Extension* extension = extension_of(uncompressed(name));
    if (extension == nullptr) return Format::layer;
    if (extension->format == Format::arrow_stream) return Format::arrow_file;
    return OutputChoice{.format = extension->format}.is_lidar() ? Format::las : extension->format;
  };
  const auto those_of = [&](Format wanted) {
    std::vector<std::string> some;
    std::ranges::copy_if(names, std::back_inserter(some), [&](const std::string& name) {
      return family(name) == wanted && is_named_as_points(name);
    });
    return some;
  };
  // Tiles often come with a table or a layer that lists them.
  if (auto tiles = those_of(Format::las); !tiles.empty()) return tiles;
  if (parquet::Dataset::recognises(folder)) return {};
  std::vector<std::string> layers = those_of(Format::layer);
  if (layers.size() <= 1 && !is_remote(folder) && ogr::recognises(folder)) return {};
  for (const Format format : {Format::text, Format::arrow_file}) {
    if (auto tables = those_of(format); !tables.empty()) return tables;
  }
  return layers;
}

OutputChoice choose_output(const Plan& plan, const FileResult& file, Input::Kind kind,
                           bool per_input) {
  const std::string& input = file.input;
  const std::string& output = plan.output;
  const std::string& format = plan.format;
  OutputChoice choice{.path = output};
  if (plan.verb == Verb::terrain) return choose_raster(output);
  if (!plan.writes_points()) {
    choice = choose_summary(plan);
    if (output == "-" && choice.format == Format::arrow_file) choice.format = Format::arrow_stream;
    return choice;
  }
  if (plan.verb == Verb::split) {
    const NameTemplate pattern(output);
    choice.many = true;
    choice.folder = pattern.folder();
    if (name_of(pattern.ending()).find('.') == std::string::npos)
      choice.added_extension = format.empty() ? extension_like(input, kind) : extension_for(format);
  } else if (names_folder(output)) {
    const bool data_set = kind == Input::Kind::parquet && is_folder(input);
    if (data_set && plan.verb == Verb::classify)
      return mirror_of(input, per_input ? joined(output, file.relative) : output, format);
    choice.path =
        path_in_folder(plan, file) +
        (data_set && format.empty() && extension_of(file.relative) == nullptr ? ".parquet" : "");
    choice.folder = folder_of(choice.path);
  }
  const std::string named =
      choice.many ? "any" + NameTemplate(output).ending() + choice.added_extension : choice.path;
  choice.compression = compression_named(named);
  std::string name = format.empty() ? uncompressed(named) : "any" + extension_for(format);
  if (format.empty() && output == "-") name = kind == Input::Kind::arrow ? "any.arrows" : "any.csv";
  if (format.empty() && output == "-" && plan.verb == Verb::ground) name = "any.laz";
  // Text under an unusual name stays text under that name.
  if (format.empty() && kind == Input::Kind::text && extension_of(name) == nullptr &&
      fs::path(name).extension() == fs::path(uncompressed(input)).extension()) {
    name = "any.csv";
  }
  choose_format(name, choice);
  if (output == "-" && choice.format == Format::arrow_file) choice.format = Format::arrow_stream;

  return choice;
}

std::string without_extension(const std::string& path) {
  const Extension* extension = extension_of(path);
  return extension == nullptr ? fs::path(path).replace_extension().native()
                              : path.substr(0, path.size() - extension->text.size());
}

}  // namespace pinpoly
