#include "io/polygons/layer.hpp"

#include <algorithm>
#include <cmath>

#include "io/crs/metric.hpp"
#include "io/file/local_copy.hpp"
#include "io/file/paths.hpp"
#include "io/gdal/vector_layer.hpp"
#include "io/points/coordinates.hpp"
#include "io/polygons/feature_reader.hpp"
#include "io/polygons/shape_text.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

constexpr double kCurveToleranceMetres = 0.001;
/// A layer with fewer features loads so fast that a spatial filter saves nothing.
constexpr int64_t kLargeLayer = 20'000;
constexpr size_t kSample = 100;

/// A layer of lines may hold closed ones, and a plain table a column of shapes.
int rank_for_polygons(OGRLayer& layer) {
  const OGRwkbGeometryType type = wkbFlatten(layer.GetGeomType());
  if (type == wkbUnknown || type == wkbGeometryCollection || OGR_GT_IsSurface(type) != 0 ||
      OGR_GT_IsSubClassOf(type, wkbMultiSurface) != 0)
    return 3;
  if (OGR_GT_IsCurve(type) != 0 || OGR_GT_IsSubClassOf(type, wkbMultiCurve) != 0) return 2;
  return type == wkbNone ? 1 : 0;
}

int rank_for_shapes(OGRLayer& layer) {
  const int rank = rank_for_polygons(layer);
  return rank == 0 ? 2 : rank;
}

LayerChoice choice_for(const LayerQuery& query) {
  return {query.layer, query.flag("layer"), query.takes_paths ? "shapes" : "polygons",
          query.takes_paths ? rank_for_shapes : rank_for_polygons,
          query.takes_paths ? "" : needs_reach(query.flag)};
}

/// If the file is a text table with coordinates, adds GDAL's open options that make points of them.
/// Returns whether their names imply degrees.
bool add_coordinate_options(const std::string& path, std::vector<std::string>& options) {
  const GdalMessages quiet;
  const std::array<const char*, 2> drivers{"CSV", nullptr};
  const GDALDatasetUniquePtr table(
      GDALDataset::Open(readable_path(path).c_str(), GDAL_OF_VECTOR, drivers.data()));
  if (!table || table->GetLayerCount() != 1 || table->GetLayer(0)->GetGeomType() != wkbNone)
    return false;
  std::vector<std::string> names;
  for (const OGRFieldDefn* field : table->GetLayer(0)->GetLayerDefn()->GetFields())
    names.emplace_back(field->GetNameRef());
  const std::vector<CoordColumns> found = coords_by_name(names, {});
  if (found.size() != 1) return false;
  options.insert(options.end(), {"X_POSSIBLE_NAMES=" + names[found[0].x],
                                 "Y_POSSIBLE_NAMES=" + names[found[0].y]});
  return found[0].geographic;
}

/// The greatest distance between the middle of an edge and that of the geodesic between its ends.
double greatest_bow(const PolygonSet& polygons, const Metric& metric) {
  double most = 0;
  for (size_t r = 0; r < polygons.part_starts.back(); ++r) {
    const auto ring = polygons.ring(r);
    for (size_t i = 1; i < ring.size(); ++i) {
      const Point way = metric.to_local(ring[i - 1], ring[i]);
      most = std::max(most, metric.distance(metric.from_local(ring[i - 1], {way.x / 2, way.y / 2}),
                                            Box{ring[i - 1], ring[i]}.at(0.5, 0.5)));
    }
  }
  return most;
}

void warn_of_curved_edges(OGRLayer& layer, const PolygonLayer& read, Warnings& warnings) {
  const char* edges = layer.GetMetadataItem("EDGES");
  if (edges == nullptr || EQUAL(edges, "planar") || !read.crs || !read.crs->geographic()) return;
  const double metres = greatest_bow(read.polygons, Metric(read.crs));
  if (metres <= kCurveToleranceMetres) return;
  warnings.add(
      "{}: its edges are {}, and are taken as straight in degrees, which is off by up to {} m\n  "
      "Add vertices along the edges first, as PostGIS's ST_Segmentize does for a geography.",
      read.path, lower_case(edges),
      metres < 10 ? fmt::format("{:.2g}", metres) : with_commas(std::llround(metres)));
}

/// A spatial filter works on one thread, so it pays only if it leaves out most of a layer.
bool covers_most(const Box& box, const Box& extent) {
  const Box both = box.within(extent);
  return !both.empty() && both.width() * both.height() > extent.width() * extent.height() / 2;
}

bool meets(const OGRGeometry* geometry, const Box& box) {
  if (geometry == nullptr || geometry->IsEmpty() != 0) return false;
  OGREnvelope own;
  geometry->getEnvelope(&own);
  return box.meets({{own.MinX, own.MinY}, {own.MaxX, own.MaxY}});
}

}  // namespace

PolygonLayer read_polygons(LayerQuery query, Warnings& warnings) {
  GdalMessages messages;
  const std::string file = InputStream::name_for(query.path);
  const std::string& path = query.name.empty() ? file : query.name;
  // Copy first: GDAL takes a failed request for a missing file, and would go on without the .prj.
  const auto copy = LocalCopy::for_gdal(query.path);
  if (is_folder(query.path)) refuse_logged_tables(query.path, list_files(query.path));
  if (!query.encoding.empty() && CPLCanRecode("a", query.encoding.c_str(), CPL_ENC_UTF8) == 0)
    throw UsageError(
        "{}: '{}' is no known encoding\n  Give a name such as CP1252, CP1251 or UTF-8.",
        query.flag("polygons-encoding"), query.encoding);
  const std::vector<std::string> list =
      query.geometry.empty() ? read_shape_list(readable_path(file)) : std::vector<std::string>{};
  if (!list.empty()) query.geometry = "shape";
  const FineArcs arcs;
  std::vector<std::string> options;
  const bool in_degrees = query.takes_paths && query.geometry.empty() &&
                          !is_polygon_text(query.path) && add_coordinate_options(file, options);
  if (!query.encoding.empty()) options.push_back("ENCODING=" + query.encoding);
  bool has_crs = true;
  const LayerChoice choice = choice_for(query);
  const auto open = [&](GdalMessages& own) {
    if (query.wkb) return VectorLayer(table_of(*query.wkb, query.geometry), path, choice);
    if (!list.empty()) return VectorLayer(table_of(list, query.geometry), path, choice);
    return VectorLayer(is_polygon_text(query.path)
                           ? open_polygon_text(query.path, path, has_crs, own)
                           : open_dataset(file, own, options),
                       path, choice);
  };
  const VectorLayer source = open(messages);
  source.warn_of_dropped_features(path, warnings);
  OGRLayer& layer = *source.layer;
  FeatureReader all(layer, query, path);
  const DeclaredCrs declared = DeclaredCrs::from_gdal(has_crs ? all.shapes.crs() : nullptr);
  PolygonLayer& out = all.out;
  out.crs = query.crs.empty() ? declared.crs : Crs::parse(query.crs, query.flag("polygons-crs"));
  if (in_degrees && !out.crs) out.crs = Crs::parse("EPSG:4326", path);
  out.crs_lack = declared.lack;
  for (const char* file : CPLStringList(source.dataset->GetFileList()))
    out.files.emplace_back(file);
  if (!list.empty()) out.files = {file};

  const auto where_error = [&] {
    return Error("{}: {} \"{}\" fails: {}", path, query.flag("where"), query.where,
                 messages.failure);
  };
  // These drivers number the rows that pass a filter, or find none, so their features are tested
  // here.
  const bool filters = source.driver() != "Parquet" && source.driver() != "Arrow";
  OGRFeatureQuery condition;
  if (!query.where.empty() &&
      (filters ? layer.SetAttributeFilter(query.where.c_str())
               : condition.Compile(&layer, query.where.c_str())) != OGRERR_NONE)
    throw where_error();

  Flattening flattening{kCurveToleranceMetres / (out.crs ? out.crs->metres_per_unit() : 1)};
  const bool large =
      query.near && !query.sample_only && layer.GetFeatureCount(FALSE) >= kLargeLayer;
  std::optional<CoverageGrid> needed;
  if (const auto boxes = large ? query.near(out.crs) : std::nullopt) needed.emplace(*boxes);
  const bool filtered = needed && filters && query.geometry.empty() && !query.far_features_matter &&
                        !needed->bounds().empty();
  const int64_t count = filtered || query.sample_only ? layer.GetFeatureCount() : 0;
  const Box box = filtered ? needed->bounds() : Box{};
  if (filtered) out.extent = extent_of(layer, false).value_or(Box{});
  const bool divides = query.where.empty() && !query.sample_only && is_worth_dividing(source) &&
                       (!filtered || covers_most(box, out.extent));
  if (filtered && !divides) layer.SetSpatialFilterRect(box.min.x, box.min.y, box.max.x, box.max.y);
  const auto read_one = [&](FeatureReader& reader, OGRFeature& feature) {
    if (filtered && divides && !meets(feature.GetGeometryRef(), box)) return;
    reader.read(feature, flattening, needed ? &*needed : nullptr);
  };
  std::vector<std::string>& skipped = all.skipped;
  const auto read_features = [&] {
    skipped.clear();
    out.gaps.clear();
    if (divides) return read_in_parallel(source, query, open, read_one, all, messages);
    for (const auto& feature : layer) {
      if (!messages.failure.empty() || (query.sample_only && out.fids.size() == kSample)) break;
      if (filters || query.where.empty() || condition.Evaluate(feature.get()) != 0)
        read_one(all, *feature);
    }
  };
  read_features();
  // Drawings and GPS tracks have outlines in place of polygons.
  flattening.closed_lines = out.fids.empty() && !skipped.empty();
  if (flattening.closed_lines && messages.failure.empty()) read_features();
  const size_t read = out.fids.size() + skipped.size();
  if (!messages.failure.empty()) {
    if (read == 0 && !query.where.empty()) throw where_error();
    throw Error("{}: reading fails after {}: {}\n  {}", path, counted(read, "feature"),
                messages.failure,
                source.driver().starts_with("GeoJSON")
                    ? "Check the next feature. Each coordinate must be a number, without quotes."
                    : "The file is damaged or cut short. Copy it again, with all the files that "
                      "belong to it.");
  }
  out.features = std::max<int64_t>(std::ssize(out.fids), count - std::ssize(skipped));
  out.left_out += out.features - out.fids.size();
  if (out.fids.empty() && !(filtered && count > 0)) {
    throw Error("{}: layer '{}' has no {}{}{}", path, layer.GetName(),
                query.takes_paths ? "shapes" : "polygons",
                query.where.empty() ? "" : fmt::format(" that {} selects", query.flag("where")),
                query.takes_paths
                    ? ""
                    : fmt::format(", and no closed lines\n {}", needs_reach(query.flag)));
  }
  forward_warnings(messages, path, warnings);
  warn_of_curved_edges(layer, out, warnings);
  if (std::ranges::any_of(all.fields, &FieldReader::guessed_encoding)) {
    warnings.add(
        "{}: its text is not UTF-8 and names no encoding, so it is taken as Latin-1\n  Name it "
        "with {}, as in CP1251.",
        path, query.flag("polygons-encoding"));
  }
  if (!skipped.empty()) {
    warnings.add("{}: skipped {} with no {}: FID {}", path, counted(skipped.size(), "feature"),
                 query.takes_paths ? "shape" : "polygon", listed(skipped, 5));
  }
  for (size_t i = 0; i < all.fields.size(); ++i) {
    all.fields[i].column.untyped = source.driver() == "CSV";
    out.columns[query.fields[i]] = std::move(all.fields[i].column);
  }
  return std::move(out);
}

std::optional<uint64_t> hash_in_database(const LayerQuery& query) {
  if (!STARTS_WITH_CI(query.path.c_str(), "PG:") && !query.path.starts_with("postgresql://"))
    return std::nullopt;
  GdalMessages messages;
  const VectorLayer source(open_dataset(query.path, messages), query.path, choice_for(query));
  if (source.layer->SetAttributeFilter(query.where.c_str()) != OGRERR_NONE) return std::nullopt;
  const std::optional<Crs> crs = DeclaredCrs::from_gdal(source.layer->GetSpatialRef()).crs;
  uint64_t hash = stable_hash(crs ? crs->wkt() : "");
  std::vector<GByte> bytes;
  for (const auto& feature : *source.layer) {
    if (!feature->SerializeToBinary(bytes)) throw std::bad_alloc();
    hash += stable_hash(text_of(bytes));
  }
  // `read_polygons` reports a failure.
  return messages.failure.empty() ? std::optional(hash) : std::nullopt;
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
                                            .crs = DeclaredCrs::from_gdal(layer->GetSpatialRef())});
    if (layer->GetGeomType() != wkbNone) summary.bounds = extent_of(*layer, true).value_or(Box{});
    for (const OGRFieldDefn* field : layer->GetLayerDefn()->GetFields()) {
      summary.fields.push_back(fmt::format("{} ({})", field->GetNameRef(),
                                           OGRFieldDefn::GetFieldTypeName(field->GetType())));
    }
  }
  return summaries;
}

}  // namespace pinpoly
