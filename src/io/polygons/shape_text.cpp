#include "io/polygons/shape_text.hpp"

#include <filesystem>
#include <regex>

#include "io/crs/longitude.hpp"
#include "io/file/input_stream.hpp"
#include "io/file/paths.hpp"
#include "io/points/parse.hpp"
#include "io/polygons/layer.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr std::string_view kWktStart =
    R"((srid=\d+;\s*)?((multi|curve)?polygon|multisurface|geometrycollection|triangle|tin|(multi)?(point|linestring))[\szm]*(\(|empty))";

bool starts_with(std::string_view text, const std::regex& pattern) {
  text = text.substr(0, 256);
  return std::regex_search(text.begin(), text.end(), pattern,
                           std::regex_constants::match_continuous);
}

bool is_json(std::string_view text) { return trimmed(text).starts_with('{'); }

GDALDatasetUniquePtr from_wkt(const std::string& text, const std::string& name,
                              GdalMessages& messages) {
  const int srid = srid_in(text);
  std::unique_ptr<OGRGeometry> geometry =
      parse_wkt(text.c_str() + (srid != 0 ? text.find(';') + 1 : 0));
  if (!geometry) {
    throw UsageError("{}: it is not whole WKT\n  Write it as 'POLYGON ((0 0, 9 0, 9 9, 0 0))'.",
                     name);
  }
  OGRSpatialReference crs;
  if (srid != 0 && crs.importFromEPSG(srid) != OGRERR_NONE)
    throw UsageError("{}: SRID {} is no EPSG code: {}", name, srid, messages.failure);
  GDALDatasetUniquePtr dataset = memory_dataset();
  OGRLayer* layer = dataset->CreateLayer("WKT", srid != 0 ? &crs : nullptr);
  OGRFeature feature(layer->GetLayerDefn());
  feature.SetGeometryDirectly(geometry.release());
  if (layer->CreateFeature(&feature) != OGRERR_NONE) throw Error("{}: {}", name, messages.failure);
  return dataset;
}

template <class Shape>
GDALDatasetUniquePtr make_table(std::span<const Shape> shapes, const OGRFieldDefn& field) {
  GDALDatasetUniquePtr dataset = memory_dataset();
  OGRLayer* layer = dataset->CreateLayer("shapes", nullptr, wkbNone);
  if (layer->CreateField(&field) != OGRERR_NONE) throw std::bad_alloc();
  for (int64_t i = 0; i < std::ssize(shapes); ++i) {
    OGRFeature feature(layer->GetLayerDefn());
    feature.SetFID(i);
    if (!shapes[i].empty())
      feature.SetField(0, static_cast<int>(shapes[i].size()), shapes[i].data());
    if (layer->CreateFeature(&feature) != OGRERR_NONE) throw std::bad_alloc();
  }
  return dataset;
}

}  // namespace

bool is_blank(std::string_view text) noexcept {
  return text.find_first_not_of(" \t\r\n") == std::string_view::npos;
}

std::unique_ptr<OGRGeometry> parse_wkt(const char* text) {
  const char* rest = text;
  OGRGeometry* parsed = nullptr;
  const OGRErr status = OGRGeometryFactory::createFromWkt(&rest, nullptr, &parsed);
  std::unique_ptr<OGRGeometry> shape(parsed);
  return status == OGRERR_NONE && is_blank(rest) ? std::move(shape) : nullptr;
}

bool is_polygon_text(const std::string& text) {
  static const std::regex kWkt(fmt::format(R"(\s*{})", kWktStart), std::regex::icase);
  std::error_code too_long;
  return (is_json(text) || starts_with(text, kWkt)) && !std::filesystem::exists(text, too_long);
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
  has_crs = text.find("\"crs\"") != std::string::npos ||
            could_be_degrees(extent_of(*dataset->GetLayer(0), true).value_or(Box{}));
  return dataset;
}

std::vector<std::string> read_shape_list(const std::string& path) {
  const auto status = status_of(path);
  if (!status || status->kind != FileStatus::Kind::file) return {};
  // A pair of numbers must follow, because a table's first column may be named "Point (id)".
  static const std::regex kList(
      fmt::format(R"(\s*({}[\sa-z(]*[-+.\de]+\s+[-+.\d]|(\\x)?0[01][\da-f]{{40}}))", kWktStart),
      std::regex::icase);
  InputStream stream(path, /*decompresses=*/false);
  if (!starts_with(stream.text_start(), kList)) return {};

  // A shape ends with its last bracket, or else with its line.
  std::vector<std::string> shapes(1);
  int depth = 0;
  for (const char c : stream.read_text()) {
    shapes.back() += c;
    depth += (c == '(' ? 1 : 0) - (c == ')' ? 1 : 0);
    if (depth == 0 && (c == ')' || c == '\n')) shapes.emplace_back();
  }
  std::erase_if(shapes, is_blank);
  return shapes;
}

GDALDatasetUniquePtr table_of(std::span<const ByteView> wkb, const std::string& column) {
  return make_table(wkb, OGRFieldDefn(column.c_str(), OFTBinary));
}

GDALDatasetUniquePtr table_of(std::span<const std::string> texts, const std::string& column) {
  return make_table(texts, OGRFieldDefn(column.c_str(), OFTString));
}

}  // namespace pinpoly
