#include "io/polygons/layer.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <regex>

#include "io/crs/dataset.hpp"
#include "io/crs/longitude.hpp"
#include "io/file/local_copy.hpp"
#include "io/file/paths.hpp"
#include "io/points/parse.hpp"
#include "io/polygons/ogc_geometry.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr double kCurveToleranceMetres = 0.001;
/// A layer with fewer features loads so fast that a spatial filter saves nothing.
constexpr int64_t kLargeLayer = 20'000;
constexpr size_t kSample = 100;
constexpr int kFidField = -1;

std::optional<Box> extent_of(OGRLayer& layer, bool may_scan) {
  OGREnvelope box;
  if (layer.GetExtent(&box, may_scan) != OGRERR_NONE) return std::nullopt;
  return Box{{box.MinX, box.MinY}, {box.MaxX, box.MaxY}};
}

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

/// Opens WKT or GeoJSON given in place of a file name. `has_crs` is set false for GeoJSON that
/// names no CRS and cannot be in degrees, where GDAL would assume WGS 84.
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

bool may_hold_polygons(OGRLayer& layer) {
  const OGRwkbGeometryType type = wkbFlatten(layer.GetGeomType());
  return type == wkbUnknown || type == wkbGeometryCollection || OGR_GT_IsSurface(type) != 0 ||
         OGR_GT_IsSubClassOf(type, wkbMultiSurface) != 0;
}

Column::Kind kind_of(const OGRFieldDefn& field) {
  using enum Column::Kind;
  const OGRFieldSubType narrow = field.GetSubType();
  switch (field.GetType()) {
    case OFTInteger:
      if (narrow == OFSTBoolean) return boolean;
      return narrow == OFSTInt16 ? int16 : int32;
    case OFTReal:
      return narrow == OFSTFloat32 ? float32 : plain;
    case OFTDate:
      return date;
    case OFTTime:
      return time;
    case OFTDateTime:
      return date_time;
    default:
      return plain;
  }
}

std::string text_of_field(const OGRFeature& feature, int field) {
  const OGRFieldType type = feature.GetFieldDefnRef(field)->GetType();
  if (type == OFTDateTime) return feature.GetFieldAsISO8601DateTime(field, nullptr);
  if (char* list = feature.GetFieldAsSerializedJSon(field)) return take_text(list);
  std::string text = feature.GetFieldAsString(field);
  if (type == OFTDate) std::ranges::replace(text, '/', '-');
  // A shapefile that names no encoding is read as Latin-1, as its oldest writers meant it.
  if (CPLIsUTF8(text.c_str(), -1) != 0) return text;
  return take_text(CPLRecode(text.c_str(), CPL_ENC_ISO8859_1, CPL_ENC_UTF8));
}

/// Fills one column from one field.
class FieldReader {
 public:
  FieldReader(OGRLayer& layer, const std::string& name, const std::string& path)
      : field_(layer.GetLayerDefn()->GetFieldIndex(name.c_str())) {
    column.name = name;
    if (field_ != kFidField) {
      const OGRFieldDefn& field = *layer.GetLayerDefn()->GetFieldDefn(field_);
      column.name = field.GetNameRef();
      column.kind = kind_of(field);
      if (field.GetType() == OFTReal) {
        column.values = Column::Reals();
      } else if (field.GetType() != OFTInteger && field.GetType() != OFTInteger64) {
        column.values = Column::Texts();
      }
    } else if (name.empty() ||
               (!EQUAL(name.c_str(), "fid") && !EQUAL(name.c_str(), layer.GetFIDColumn()))) {
      std::vector<std::string> names{"fid"};
      for (const OGRFieldDefn* field : layer.GetLayerDefn()->GetFields())
        names.emplace_back(field->GetNameRef());
      throw Error("{}: it has no field '{}'\n  The fields are {}.", path, name, listed(names));
    }
  }

  int field() const noexcept { return field_; }

  void read(const OGRFeature& feature) {
    const bool null = field_ != kFidField && !feature.IsFieldSetAndNotNull(field_);
    column.nulls.push_back(null);
    if (auto* integers = std::get_if<Column::Integers>(&column.values)) {
      integers->push_back(field_ == kFidField ? feature.GetFID()
                                              : feature.GetFieldAsInteger64(field_));
    } else if (auto* reals = std::get_if<Column::Reals>(&column.values)) {
      // The text of a float is the number that its author meant: 0.1, not 0.10000000149.
      reals->push_back(column.kind == Column::Kind::float32
                           ? CPLAtof(feature.GetFieldAsString(field_))
                           : feature.GetFieldAsDouble(field_));
    } else {
      std::get<Column::Texts>(column.values).push_back(null ? "" : text_of_field(feature, field_));
    }
  }

  Column column;

 private:
  int field_;
};

/// Spares the driver from decoding attributes that nothing uses.
void ignore_other_fields(OGRLayer& layer, const std::vector<FieldReader>& readers) {
  CPLStringList ignored;
  for (int i = 0; i < layer.GetLayerDefn()->GetFieldCount(); ++i) {
    if (std::ranges::find(readers, i, &FieldReader::field) == readers.end()) {
      ignored.AddString(layer.GetLayerDefn()->GetFieldDefn(i)->GetNameRef());
    }
  }
  layer.SetIgnoredFields(ignored.List());
}

/// A coarse grid that marks the cells under some boxes, to test other boxes against all at once.
class CoverageGrid {
 public:
  explicit CoverageGrid(std::span<const Box> boxes) : covered_(size_t{kSide} * kSide) {
    for (const Box& box : boxes) bounds_.add(box);
    for (const Box& box : boxes) {
      any_row(box, [&](int first, int end) {
        std::fill(covered_.begin() + first, covered_.begin() + end, true);
        return false;
      });
    }
  }

  const Box& bounds() const noexcept { return bounds_; }
  /// True for every box that meets one of the boxes, and for some that only come near.
  bool meets(const Box& box) const noexcept {
    return box.meets(bounds_) && any_row(box, [&](int first, int end) {
             return std::count(covered_.begin() + first, covered_.begin() + end, true) > 0;
           });
  }

 private:
  static constexpr int kSide = 1024;

  /// Whether `visit(first cell, end cell)` returns true for any row of cells under the box.
  template <class Visit>
  bool any_row(const Box& box, Visit visit) const {
    const auto cell = [&](Point p, double Point::* axis) {
      const double place =
          (p.*axis - bounds_.min.*axis) / (bounds_.max.*axis - bounds_.min.*axis) * kSide;
      return place > 0 ? static_cast<int>(std::min(place, kSide - 1.0)) : 0;
    };
    const int first = cell(box.min, &Point::x);
    const int end = std::max(first, cell(box.max, &Point::x) + 1);
    for (int row = cell(box.min, &Point::y); row <= cell(box.max, &Point::y); ++row) {
      if (visit(row * kSide + first, row * kSide + end)) return true;
    }
    return false;
  }

  Box bounds_;
  std::vector<bool> covered_;
};

/// Returns false if the feature holds no polygon.
bool add_feature(const OGRFeature& feature, double tolerance,
                 const std::optional<CoverageGrid>& needed, PolygonLayer& out) {
  const OGRGeometry* geometry = feature.GetGeometryRef();
  if (geometry == nullptr) return false;
  PolygonSet& polygons = out.polygons;
  const size_t first = polygons.vertices.size();
  add_parts(*geometry, tolerance, polygons);
  for (const Point p : std::span(polygons.vertices).subspan(first)) {
    if (std::abs(p.x) <= PolygonSet::kMaxCoordinate && std::abs(p.y) <= PolygonSet::kMaxCoordinate)
      continue;
    throw Error(
        "{}, feature {}: it has the vertex ({}, {}), which is no position\n  Repair the feature, "
        "or leave it out with --where.",
        out.path, feature.GetFID(), p.x, p.y);
  }
  if (!polygons.end_polygon()) return false;
  const Box box = bounds_of(std::span(polygons.vertices).subspan(first));
  out.extent.add(box);
  out.shape_hash = out.shape_hash * 31 +
                   stable_hash({reinterpret_cast<const char*>(&box), sizeof box}) +
                   polygons.vertices.size() - first;
  if (needed && !needed->meets(box)) {
    polygons.clear_last();
    ++out.left_out;
  }
  out.fids.push_back(feature.GetFID());
  return true;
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

PolygonLayer read_polygons(const LayerQuery& query, Warnings& warnings) {
  GdalMessages messages;
  const std::string& path = query.name.empty() ? query.path : query.name;
  // Copy first: GDAL takes a failed request for a missing file, and would go on without the .prj.
  const auto copy = is_remote(query.path) ? std::make_unique<LocalCopy>(query.path) : nullptr;
  bool has_crs = true;
  const GDALDatasetUniquePtr dataset = is_polygon_text(query.path)
                                           ? open_polygon_text(query.path, path, has_crs, messages)
                                           : open_dataset(readable_path(query.path), messages);
  OGRLayer& layer =
      choose_layer(*dataset, path, {query.layer, "--layer", "polygons", may_hold_polygons});
  PolygonLayer out{.path = path};
  out.crs = query.crs.empty() ? Crs::from_gdal(has_crs ? layer.GetSpatialRef() : nullptr)
                              : Crs::parse(query.crs, "--polygons-crs");
  for (const char* file : CPLStringList(dataset->GetFileList())) out.files.emplace_back(file);

  std::vector<FieldReader> readers;
  readers.reserve(query.fields.size());
  for (const std::string& name : query.fields) readers.emplace_back(layer, name, path);
  const auto where_error = [&] {
    return Error("{}: --where \"{}\" fails: {}", path, query.where, messages.failure);
  };
  if (query.where.empty()) {
    ignore_other_fields(layer, readers);
  } else if (layer.SetAttributeFilter(query.where.c_str()) != OGRERR_NONE) {
    throw where_error();
  }

  const double tolerance = kCurveToleranceMetres / (out.crs ? out.crs->metres_per_unit() : 1);
  const bool large =
      query.near && !query.sample_only && layer.GetFeatureCount(FALSE) >= kLargeLayer;
  std::optional<CoverageGrid> needed;
  if (const auto boxes = large ? query.near(out.crs) : std::nullopt) needed.emplace(*boxes);
  const bool filtered = needed && !query.far_features_matter && !needed->bounds().empty();
  const int64_t count = filtered || query.sample_only ? layer.GetFeatureCount() : 0;
  if (filtered) {
    const Box& box = needed->bounds();
    out.extent = extent_of(layer, false).value_or(Box{});
    layer.SetSpatialFilterRect(box.min.x, box.min.y, box.max.x, box.max.y);
  }
  std::vector<std::string> skipped;
  for (const auto& feature : layer) {
    if (!messages.failure.empty() || (query.sample_only && out.fids.size() == kSample)) break;
    if (add_feature(*feature, tolerance, needed, out)) {
      for (FieldReader& reader : readers) reader.read(*feature);
    } else {
      skipped.push_back(std::to_string(feature->GetFID()));
    }
  }
  const size_t read = out.fids.size() + skipped.size();
  if (!messages.failure.empty()) {
    if (read == 0 && !query.where.empty()) throw where_error();
    throw Error(
        "{}: reading fails after {}: {}\n  The file is damaged or cut short. Copy it again, with "
        "all the files that belong to it.",
        path, counted(read, "feature"), messages.failure);
  }
  out.features = std::max<int64_t>(std::ssize(out.fids), count - std::ssize(skipped));
  out.left_out += out.features - out.fids.size();
  if (out.fids.empty() && !(filtered && count > 0)) {
    throw Error("{}: layer '{}' has no polygons{}", path, layer.GetName(),
                query.where.empty() ? "" : " that --where selects");
  }
  for (const std::string& text : messages.warnings) warnings.add("{}: GDAL: {}", path, text);
  if (!skipped.empty()) {
    warnings.add("{}: skipped {} with no polygon: FID {}", path, counted(skipped.size(), "feature"),
                 listed(skipped, 5));
  }
  for (size_t i = 0; i < readers.size(); ++i)
    out.columns[query.fields[i]] = std::move(readers[i].column);
  return out;
}

std::vector<LayerSummary> summarise_layers(const std::string& path) {
  GdalMessages messages;
  const GDALDatasetUniquePtr dataset = open_dataset(path, messages);
  std::vector<LayerSummary> summaries;
  for (OGRLayer* layer : dataset->GetLayers()) {
    LayerSummary& summary =
        summaries.emplace_back(LayerSummary{.name = layer->GetName(),
                                            .driver = dataset->GetDriverName(),
                                            .geometry = OGRGeometryTypeToName(layer->GetGeomType()),
                                            .features = layer->GetFeatureCount(),
                                            .crs = Crs::from_gdal(layer->GetSpatialRef())});
    if (layer->GetGeomType() != wkbNone) summary.bounds = extent_of(*layer, true).value_or(Box{});
    for (const OGRFieldDefn* field : layer->GetLayerDefn()->GetFields()) {
      summary.fields.push_back(fmt::format("{} ({})", field->GetNameRef(),
                                           OGRFieldDefn::GetFieldTypeName(field->GetType())));
    }
  }
  return summaries;
}

}  // namespace pinpoly
