#include "io/polygons/shape_column.hpp"

#include <ogr_p.h>

#include <cstring>

#include "io/points/parse.hpp"
#include "io/polygons/shape_text.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

/// Returns null for a value that is no shape. Sets `srid` if the value has one.
std::unique_ptr<OGRGeometry> parse_shape(const OGRFeature& feature, int field, int& srid) {
  const GdalMessages quiet;
  if (feature.GetFieldDefnRef(field)->GetType() == OFTBinary) {
    int size = 0;
    GByte* bytes = feature.GetFieldAsBinary(field, &size);
    return std::unique_ptr<OGRGeometry>(OGRGeometryFromEWKB(bytes, size, &srid, FALSE));
  }
  std::string text(trimmed(feature.GetFieldAsString(field)));
  if (text.starts_with('{'))
    return std::unique_ptr<OGRGeometry>(OGRGeometryFactory::createFromGeoJson(text.c_str()));
  if (text.starts_with("\\x")) text.erase(0, 2);
  if (text.starts_with('0')) {
    if (!is_blank(text.c_str() + std::strspn(text.c_str(), "0123456789abcdefABCDEF")))
      return nullptr;
    return std::unique_ptr<OGRGeometry>(OGRGeometryFromHexEWKB(text.c_str(), &srid, FALSE));
  }
  srid = srid_in(text);
  const bool has_srid = STARTS_WITH_CI(text.c_str(), "SRID=");
  return parse_wkt(text.c_str() + (has_srid ? text.find(';') + 1 : 0));
}

}  // namespace

ShapeColumn::ShapeColumn(OGRLayer& layer, const std::string& name, std::string path,
                         LayerFlags flag)
    : path_(std::move(path)), flag_(std::move(flag)) {
  const OGRFeatureDefn& columns = *layer.GetLayerDefn();
  if (!name.empty()) geometry_ = columns.GetGeomFieldIndex(name.c_str());
  if (geometry_ >= 0 && geometry_ < columns.GetGeomFieldCount()) {
    if (const auto* own = columns.GetGeomFieldDefn(geometry_)->GetSpatialRef()) crs_ = *own;
    return;
  }
  field_ = name.empty() ? -1 : columns.GetFieldIndex(name.c_str());
  const OGRFeatureUniquePtr first(layer.GetNextFeature());
  layer.ResetReading();
  if (field_ >= 0) {
    if (first && parse_shape(*first, field_, srid_) && srid_ > 0) crs_.importFromEPSG(srid_);
    return;
  }
  std::vector<std::string> names;
  for (int i = 0; i < columns.GetFieldCount(); ++i) {
    names.emplace_back(columns.GetFieldDefn(i)->GetNameRef());
    if (!first || !parse_shape(*first, i, srid_)) continue;
    throw Error(
        "{}: it declares no geometry{}, but the column '{}' holds shapes\n  Use {} '{}', and {}.",
        path_, name.empty() ? "" : " of that name", names.back(), flag_("polygons-geometry"),
        names.back(), flag_("polygons-crs"));
  }
  throw Error("{}: it has no {}\n  Name a column of WKT or WKB with {}.{} The columns are {}.",
              path_, name.empty() ? "polygons" : fmt::format("column '{}'", name),
              flag_("polygons-geometry"), needs_reach(flag_), listed(names));
}

std::unique_ptr<OGRGeometry> ShapeColumn::take(OGRFeature& feature) const {
  if (field_ < 0) return std::unique_ptr<OGRGeometry>(feature.StealGeometry(geometry_));
  const bool is_text = feature.GetFieldDefnRef(field_)->GetType() != OFTBinary;
  if (!feature.IsFieldSetAndNotNull(field_) ||
      (is_text && trimmed(feature.GetFieldAsString(field_)).empty()))
    return nullptr;
  int srid = 0;
  std::unique_ptr<OGRGeometry> shape = parse_shape(feature, field_, srid);
  if (shape && std::max(srid, 0) == std::max(srid_, 0)) return shape;
  throw Error(
      "{}, feature {}: its value in '{}' {}\n  Repair it, or leave it out with {}. A "
      "spreadsheet cuts a cell at 32,767 characters.",
      path_, feature.GetFID(), feature.GetFieldDefnRef(field_)->GetNameRef(),
      shape ? "has another SRID than the first" : "is not whole WKT or WKB", flag_("where"));
}

}  // namespace pinpoly
