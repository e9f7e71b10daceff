#include "jobs/formats.hpp"

#include <algorithm>
#include <array>
#include <filesystem>
#include <optional>

#include "io/file/input_file.hpp"
#include "io/las/las_file.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

namespace fs = std::filesystem;

struct Extension {
  std::string_view text;
  std::string_view name;  ///< For `--format`.
  Format format;
};

constexpr std::array<Extension, 6> kExtensions{{{".copc.laz", "copc", Format::copc},
                                                {".laz", "laz", Format::laz},
                                                {".las", "las", Format::las},
                                                {".csv", "csv", Format::csv},
                                                {".tsv", "csv", Format::csv},
                                                {".txt", "csv", Format::csv}}};

const Extension* extension_of(const std::string& path) {
  const std::string lower = lower_case(path);
  const auto* found = std::ranges::find_if(
      kExtensions, [&](const Extension& e) { return lower.ends_with(e.text); });
  return found == kExtensions.end() ? nullptr : found;
}

std::string without_gzip(const std::string& path) {
  return lower_case(path).ends_with(".gz") ? path.substr(0, path.size() - 3) : path;
}

}  // namespace

bool is_table_name(const std::string& path) {
  const Extension* extension = extension_of(without_gzip(path));
  return extension != nullptr && extension->format == Format::csv;
}

bool is_lidar_file(const std::string& path) {
  std::error_code missing;
  if (fs::is_regular_file(path, missing)) {
    const InputFile file(path);
    if (file.size() >= 4 && las::has_las_signature(file.read(0, 4))) return true;
  }
  return extension_of(path) != nullptr && !is_table_name(path);
}

OutputChoice choose_output(const std::string& input, const std::string& output,
                           const std::string& format) {
  const auto* named = std::ranges::find(kExtensions, format, &Extension::name);
  std::error_code error;
  const bool folder = output.ends_with('/') || fs::is_directory(output, error);
  std::string path = output;
  if (folder) {
    if (input == "-")
      throw UsageError(
          "standard input has no name to give the output in {}\n  Name a file with -o.", output);
    std::string name = without_gzip(fs::path(input).filename());
    if (named != kExtensions.end()) name = without_extension(name).append(named->text);
    path = fs::path(output) / name;
  }
  const Extension* extension = named != kExtensions.end() ? named : extension_of(path);
  if (extension == nullptr && path == "-") return {path, Format::csv};
  if (extension == nullptr) {
    throw UsageError(
        "{}: the extension names no format that pinpoly writes\n  Use .las, .laz, .copc.laz or "
        ".csv, or name one with --format.",
        path);
  }
  if (folder && !fs::create_directories(output, error) && error) {
    throw Error("{}: cannot create the folder: {}", output, error.message());
  }
  return {path, extension->format};
}

std::string without_extension(const std::string& path) {
  const Extension* extension = extension_of(path);
  return extension == nullptr ? path : path.substr(0, path.size() - extension->text.size());
}

}  // namespace pinpoly
