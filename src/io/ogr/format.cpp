// Every vector format that GDAL reads or writes, except those that have a folder of their own here.
#include "io/points/format.hpp"

#include <gdal.h>

#include "io/crs/crs.hpp"
#include "io/crs/gdal.hpp"
#include "io/ogr/ogr.hpp"
#include "io/polygons/layer.hpp"
#include "support/text.hpp"

namespace pinpoly::ogr {
namespace {

/// The extension of the GDAL format that these first bytes show, or null.
const char* extension_by_content(std::string_view start) {
  if (start.starts_with("SQLite format 3")) return ".gpkg";
  if (start.starts_with("fgb\x03")) return ".fgb";
  const size_t first = start.find_first_not_of("\xEF\xBB\xBF\x1E \t\r\n");
  const bool is_json = first != std::string_view::npos && start[first] == '{';
  return is_json && start.find("\"type\"") != std::string_view::npos ? ".geojson" : nullptr;
}

const char* recognise_file(const std::string& path, const InputStream* stream) {
  if (stream == nullptr) return "";  // Only GDAL knows its virtual files.
  const bool is_file = path != "-" && stream->size();
  const char* extension = extension_by_content(stream->start());
  if (extension != nullptr && (!is_file || stream->compressed() || is_remote(path)))
    return extension;
  const std::string name = name_of(without_query(path));
  const bool known =
      is_file &&
      (is_remote(path) ? !driver_for(name).empty() || name.ends_with(".zip") : recognises(path));
  return known ? "" : nullptr;
}

std::optional<std::vector<std::string>> companions(const std::string& path) {
  const std::string lower = lower_case(path);
  const auto siblings = [&](std::vector<std::string> names) {
    for (std::string& name : names) name.insert(0, path, 0, path.size() - 4);
    return names;
  };
  if (lower.ends_with(".shp"))
    return siblings({".dbf", ".shx", ".prj", ".cpg", ".DBF", ".SHX", ".PRJ"});
  if (lower.ends_with(".tab")) return siblings({".map", ".dat", ".id", ".MAP", ".DAT", ".ID"});
  if (lower.ends_with(".mif")) return siblings({".mid", ".MID"});
  if (lower.ends_with(".gpkg") || lower.ends_with(".sqlite")) return std::vector{path + "-wal"};
  // These drivers read data from other files or from servers.
  constexpr std::array<const char*, 6> kIndirect{"OGR_VRT", "VRT", "GTI", "GDALG", "WFS", nullptr};
  const GdalMessages quiet;
  const bool indirect =
      is_remote(path) ? without_query(lower).ends_with(".vrt")
                      : GDALIdentifyDriverEx(path.c_str(), 0, kIndirect.data(), nullptr) != nullptr;
  return indirect ? std::nullopt : std::optional(std::vector<std::string>());
}

std::string describe_layers(ReadRequest& request) {
  std::string text;
  for (const LayerSummary& layer : summarise_layers(readable_path(request.path))) {
    if (text.empty()) text = fact("format", layer.driver);
    text += fact("layer", fmt::format("{}: {}, {}", layer.name, counted(layer.features, "feature"),
                                      layer.geometry)) +
            fact("CRS", describe(layer.crs, "none")) + fact("extent", describe(layer.bounds)) +
            fact("fields", listed(layer.fields, 100));
  }
  return text;
}

}  // namespace

extern const Format kFormat{
    .extensions = {{".shp", "shp"}, {".gpkg", "gpkg"}, {".fgb", "fgb"}, {".geojson", "geojson"}},
    .usual_extension = ".csv",
    .access = Format::Access::local,
    .geometry = Format::Geometry::required,
    .layers = true,
    .recognises = recognise_file,
    .is_data_set =
        [](const std::string& folder, size_t own_files) {
          return own_files <= 1 && (is_remote(folder) ? folder.find(".gdb") != std::string::npos
                                                      : recognises(folder));
        },
    .companions = companions,
    .writes = [](const std::string& name) { return !driver_for(name).empty(); },
    .open = open,
    .describe = describe_layers,
    .write_table = write_table};

}  // namespace pinpoly::ogr
