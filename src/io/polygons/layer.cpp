#include "io/polygons/layer.hpp"

#include <gdal_priv.h>
#include <ogrsf_frmts.h>

#include <algorithm>
#include <cmath>

#include "io/crs/gdal.hpp"
#include "io/polygons/geometry_reader.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr double kCurveToleranceMetres = 0.001;
constexpr int kFidField = -1;

GDALDatasetUniquePtr open_dataset(const std::string& path, GdalMessages& messages) {
  const auto open = [](const std::string& name) {
    return GDALDatasetUniquePtr(
        GDALDataset::Open(name.c_str(), GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR));
  };
  GDALDatasetUniquePtr dataset = open(path);
  if (!dataset && lower_case(path).ends_with(".zip")) {
    // A download often holds its files in one folder.
    const std::string archive = fmt::format("/vsizip/{{{}}}", path);
    const CPLStringList names(VSIReadDir(archive.c_str()));
    dataset = open(archive);
    for (int i = 0; !dataset && i < names.size(); ++i) {
      if (!EQUAL(names[i], "__MACOSX")) dataset = open(fmt::format("{}/{}", archive, names[i]));
    }
    if (dataset) messages.failure.clear();
  }
  if (dataset) return dataset;
  VSIStatBufL status{};
  if (!path.starts_with("/vsi") && VSIStatL(path.c_str(), &status) == 0 && status.st_size == 0) {
    throw Error("{}: it is empty", path);
  }
  throw Error("{}: GDAL cannot open it as a vector layer: {}", path, messages.failure);
}

bool may_hold_polygons(OGRLayer& layer) {
  const OGRwkbGeometryType type = wkbFlatten(layer.GetGeomType());
  return type == wkbUnknown || type == wkbGeometryCollection || OGR_GT_IsSurface(type) != 0 ||
         OGR_GT_IsSubClassOf(type, wkbMultiSurface) != 0;
}

OGRLayer& choose_layer(GDALDataset& dataset, const LayerQuery& query) {
  std::vector<std::string> all;
  std::vector<std::string> areal;
  for (OGRLayer* layer : dataset.GetLayers()) {
    all.push_back(
        fmt::format("{} ({})", layer->GetName(), OGRGeometryTypeToName(layer->GetGeomType())));
    if (may_hold_polygons(*layer)) areal.emplace_back(layer->GetName());
  }
  if (query.layer.empty() && areal.empty()) {
    throw Error("{}: it has no polygons\n  Its layers are: {}.", query.path, listed(all));
  }
  if (query.layer.empty() && areal.size() > 1) {
    throw Error("{}: it has several layers of polygons: {}\n  Choose one with --layer.", query.path,
                listed(areal));
  }
  const std::string& name = query.layer.empty() ? areal.front() : query.layer;
  OGRLayer* layer = dataset.GetLayerByName(name.c_str());
  if (layer == nullptr) {
    throw Error("{}: it has no layer '{}'\n  Its layers are: {}.", query.path, name, listed(all));
  }
  return *layer;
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
      single_precision_ = field.GetSubType() == OFSTFloat32;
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
      reals->push_back(single_precision_ ? CPLAtof(feature.GetFieldAsString(field_))
                                         : feature.GetFieldAsDouble(field_));
    } else {
      const bool time = !null && feature.GetFieldDefnRef(field_)->GetType() == OFTDateTime;
      std::string text = time ? feature.GetFieldAsISO8601DateTime(field_, nullptr)
                              : feature.GetFieldAsString(field_);
      if (feature.GetFieldDefnRef(field_)->GetType() == OFTDate)
        std::ranges::replace(text, '/', '-');
      std::get<Column::Texts>(column.values).push_back(std::move(text));
    }
  }

  Column column;

 private:
  int field_;
  bool single_precision_ = false;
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

/// Returns false if the feature holds no polygon.
bool add_feature(const OGRFeature& feature, double tolerance, PolygonLayer& out) {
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
  out.fids.push_back(feature.GetFID());
  return true;
}

}  // namespace

PolygonLayer read_polygons(const LayerQuery& query, Warnings& warnings) {
  GdalMessages messages;
  const GDALDatasetUniquePtr dataset = open_dataset(query.path, messages);
  OGRLayer& layer = choose_layer(*dataset, query);
  PolygonLayer out{.path = query.path};
  out.crs = query.crs.empty() ? Crs::from_gdal(layer.GetSpatialRef())
                              : Crs::parse(query.crs, "--polygons-crs");
  for (const char* file : CPLStringList(dataset->GetFileList())) out.files.emplace_back(file);

  std::vector<FieldReader> readers;
  readers.reserve(query.fields.size());
  for (const std::string& name : query.fields) readers.emplace_back(layer, name, query.path);
  const auto where_error = [&] {
    return Error("{}: --where \"{}\" fails: {}", query.path, query.where, messages.failure);
  };
  if (query.where.empty()) {
    ignore_other_fields(layer, readers);
  } else if (layer.SetAttributeFilter(query.where.c_str()) != OGRERR_NONE) {
    throw where_error();
  }

  const double tolerance = kCurveToleranceMetres / (out.crs ? out.crs->metres_per_unit() : 1);
  std::vector<std::string> skipped;
  for (const auto& feature : layer) {
    if (!messages.failure.empty()) break;
    if (add_feature(*feature, tolerance, out)) {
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
        query.path, counted(read, "feature"), messages.failure);
  }
  if (out.fids.empty()) {
    throw Error("{}: layer '{}' has no polygons{}", query.path, layer.GetName(),
                query.where.empty() ? "" : " that --where selects");
  }
  for (const std::string& text : messages.warnings) warnings.add("{}: GDAL: {}", query.path, text);
  if (!skipped.empty()) {
    warnings.add("{}: skipped {} with no polygon: FID {}", query.path,
                 counted(skipped.size(), "feature"), listed(skipped, 5));
  }
  for (FieldReader& reader : readers) out.columns.push_back(std::move(reader.column));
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
    OGREnvelope box;
    if (layer->GetGeomType() != wkbNone && layer->GetExtent(&box) == OGRERR_NONE) {
      summary.bounds = {{box.MinX, box.MinY}, {box.MaxX, box.MaxY}};
    }
    for (const OGRFieldDefn* field : layer->GetLayerDefn()->GetFields()) {
      summary.fields.push_back(fmt::format("{} ({})", field->GetNameRef(),
                                           OGRFieldDefn::GetFieldTypeName(field->GetType())));
    }
  }
  return summaries;
}

}  // namespace pinpoly
