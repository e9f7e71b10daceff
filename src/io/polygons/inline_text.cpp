#include "io/polygons/inline_text.hpp"

#include <filesystem>
#include <regex>

#include "io/crs/longitude.hpp"
#include "io/points/parse.hpp"
#include "io/polygons/layer.hpp"

namespace pinpoly {
namespace {

bool is_json(std::string_view text) { return trimmed(text).starts_with('{'); }

GDALDatasetUniquePtr from_wkt(const std::string& text, const std::string& name,
                              GdalMessages& messages) {
  const int srid = srid_in(text);
  const char* rest = text.c_str() + (srid != 0 ? text.find(';') + 1 : 0);
  OGRGeometry* parsed = nullptr;
  const OGRErr status = OGRGeometryFactory::createFromWkt(&rest, nullptr, &parsed);
  std::unique_ptr<OGRGeometry> geometry(parsed);
  if (status != OGRERR_NONE ||
      std::string_view(rest).find_first_not_of(" \t\r\n") != std::string::npos) {
    throw UsageError("{}: it is not whole WKT\n  Write it as 'POLYGON ((0 0, 9 0, 9 9, 0 0))'.",
                     name);
  }
  OGRSpatialReference crs;
  if (srid != 0 && crs.importFromEPSG(srid) != OGRERR_NONE)
    throw UsageError("{}: SRID {} is no EPSG code: {}", name, srid, messages.failure);
  GDALDatasetUniquePtr dataset(
      GetGDALDriverManager()->GetDriverByName("MEM")->Create("", 0, 0, 0, GDT_Unknown, nullptr));
  OGRLayer* layer = dataset->CreateLayer("WKT", srid != 0 ? &crs : nullptr);
  OGRFeature feature(layer->GetLayerDefn());
  feature.SetGeometryDirectly(geometry.release());
  if (layer->CreateFeature(&feature) != OGRERR_NONE) throw Error("{}: {}", name, messages.failure);
  return dataset;
}

}  // namespace

bool is_polygon_text(const std::string& text) {
  static const std::regex kWkt(
      R"(\s*(srid=\d+;\s*)?((multi|curve)?polygon|multisurface|geometrycollection|triangle|tin|(multi)?(point|linestring))[\szm]*(\(|empty))",
      std::regex::icase);
  std::error_code too_long;
  return (is_json(text) ||
          std::regex_search(text.substr(0, 100), kWkt, std::regex_constants::match_continuous)) &&
         !std::filesystem::exists(text, too_long);
}

GDALDatasetUniquePtr open_polygon_text(const std::string& text, const std::string& name,
                                       bool& has_crs, GdalMessages& messages) {
  has_crs = true;
  if (!is_json(text)) return from_wkt(text, name, messages);
  const std::array<const char*, 2> drivers{"GeoJSON", nullptr};
  GDALDatasetUniquePtr dataset(GDALDataset::Open(text.c_str(), GDAL_OF_VECTOR, drivers.data()));
  if (!dataset || dataset->GetLayerCount() != 1) {
    throw UsageError("{}: it is not GeoJSON{}", name,
                     messages.failure.empty() ? "" : ": " + messages.failure);
  }
  OGREnvelope box;
  has_crs = text.find("\"crs\"") != std::string::npos ||
            dataset->GetLayer(0)->GetExtent(&box) != OGRERR_NONE ||
            could_be_degrees({{box.MinX, box.MinY}, {box.MaxX, box.MaxY}});
  return dataset;
}

}  // namespace pinpoly
