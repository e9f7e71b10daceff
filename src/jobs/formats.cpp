#include "jobs/formats.hpp"

#include <algorithm>
#include <filesystem>

#include "io/ipc/ipc.hpp"
#include "io/las/las_file.hpp"
#include "io/ogr/ogr.hpp"
#include "io/parquet/parquet_file.hpp"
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

void create_folder(const std::string& path) {
  std::error_code error;
  if (!fs::create_directories(path, error) && error)
    throw Error("{}: cannot create the folder: {}", path, error.message());
}

OutputChoice mirror_of(const std::string& input, const std::string& output,
                       const std::string& format) {
  if (!format.empty() && format != "parquet") {
    throw UsageError(
        "{}: a folder of Parquet is written to a folder only as Parquet\n  Name one file with -o.",
        input);
  }
  if (!fs::weakly_canonical(fs::absolute(output))
           .lexically_relative(fs::canonical(input))
           .native()
           .starts_with("..")) {
    throw UsageError(
        "{}: this output lies within the input\n  pinpoly never changes its inputs. Choose another "
        "folder.",
        output);
  }
  create_folder(output);
  return {.path = output, .format = Format::parquet, .mirrors = true};
}

}  // namespace

Input Input::open(const std::string& path) {
  if (path.starts_with("/vsi")) return {Kind::layer};  // Only GDAL knows its virtual files.
  std::error_code missing;
  if (fs::is_directory(path, missing)) {
    if (parquet::Dataset::recognises(path)) return {Kind::parquet};
    if (ogr::recognises(path)) return {Kind::layer};
    throw Error("{}: it is a folder, with no Parquet in it\n  Name a file in it.", path);
  }
  InputStream stream(path);
  const std::string_view start = stream.start();
  const Extension* named = extension_of(uncompressed(path));
  const auto is_named = [&](auto... formats) {
    return named != nullptr && ((named->format == formats) || ...);
  };
  if (ipc::has_signature(start)) return {Kind::arrow, std::move(stream)};
  const bool lidar = las::has_las_signature(bytes_of(start));
  if (lidar || start.starts_with("PAR1")) {
    if (path == "-" || !stream.size() || stream.compressed()) {
      throw Error(
          "{}: {} cannot be read from a pipe or a compressed file\n  Save it to a plain file "
          "first.",
          stream.name(), lidar ? "lidar" : "Parquet");
    }
    return {lidar ? Kind::lidar : Kind::parquet};
  }
  if (is_named(Format::las, Format::laz, Format::copc)) return {Kind::lidar};
  if (is_named(Format::parquet)) return {Kind::parquet};
  if (is_named(Format::arrow_file, Format::arrow_stream)) return {Kind::arrow, std::move(stream)};
  if (named == nullptr && path != "-" && stream.size() && ogr::recognises(path))
    return {Kind::layer};
  return {Kind::text, std::move(stream)};
}

OutputChoice choose_output(const std::string& input, Input::Kind kind, const std::string& output,
                           const std::string& format) {
  std::error_code error;
  const bool folder = output.ends_with('/') || fs::is_directory(output, error);
  if (folder && kind == Input::Kind::parquet && fs::is_directory(input, error))
    return mirror_of(input, output, format);

  const std::string extension = format == "copc" ? ".copc.laz" : "." + format;
  OutputChoice choice{.path = output};
  if (folder) {
    if (input == "-")
      throw UsageError(
          "standard input has no name to give the output in {}\n  Name a file with -o.", output);
    const std::string name = fs::path(input).filename();
    choice.path = fs::path(output) /
                  (format.empty() ? name : without_extension(uncompressed(name)) + extension);
  }
  choice.compression = compression_named(choice.path);
  std::string name = format.empty() ? uncompressed(choice.path) : "any" + extension;
  if (format.empty() && output == "-") name = kind == Input::Kind::arrow ? "any.arrows" : "any.csv";
  // Text under an unusual name stays text under that name.
  if (format.empty() && kind == Input::Kind::text && extension_of(name) == nullptr &&
      fs::path(name).extension() == fs::path(uncompressed(input)).extension()) {
    name = "any.csv";
  }
  choose_format(name, choice);
  if (output == "-" && choice.format == Format::arrow_file) choice.format = Format::arrow_stream;
  if (folder) create_folder(output);
  return choice;
}

std::string without_extension(const std::string& path) {
  const Extension* extension = extension_of(path);
  return extension == nullptr ? fs::path(path).replace_extension().native()
                              : path.substr(0, path.size() - extension->text.size());
}

}  // namespace pinpoly
