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

bool is_indirect(const std::string& path) {
  // These drivers read data from other files or from servers.
  constexpr std::array<const char*, 6> kIndirect{"OGR_VRT", "VRT", "GTI", "GDALG", "WFS", nullptr};
  const GdalMessages quiet;
  return is_remote(path)
             ? without_query(lower_case(path)).ends_with(".vrt")
             : GDALIdentifyDriverEx(path.c_str(), 0, kIndirect.data(), nullptr) != nullptr;
}

std::string describe_layers(ReadRequest& request) {
  std::string text;
  for (const LayerSummary& layer : summarise_layers(request.path)) {
    if (text.empty()) text = fact("format", layer.driver);
    text += fact("layer", fmt::format("{}: {}, {}", layer.name, counted(layer.features, "feature"),
                                      layer.geometry)) +
            crs_fact(layer.crs.crs, layer.crs.lack) + fact("extent", describe(layer.bounds)) +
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
    .is_indirect = is_indirect,
    .writes = [](const std::string& name) { return !driver_for(name).empty(); },
    .open = open,
    .describe = describe_layers,
    .write_table = write_table};

}  // namespace pinpoly::ogr
