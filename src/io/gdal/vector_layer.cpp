#include "io/gdal/vector_layer.hpp"

#include <algorithm>

#include "io/file/local_copy.hpp"
#include "io/file/paths.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

[[noreturn]] void refuse_dataset(const std::string& name, const std::string& path,
                                 const GdalMessages& messages) {
  const auto status = status_of(path);
  const bool is_file = status && status->kind == FileStatus::Kind::file;
  if (is_file && status->size == 0) throw Error("{}: it is empty", name);
  if (messages.failure.find("SHAPE_RESTORE_SHX") != std::string::npos) {
    throw Error(
        "{}: its .shx file is missing\n  A shapefile needs the .shx and .dbf files of the same "
        "name beside it. Copy them too.",
        name);
  }
  const std::string start(is_file ? InputStream(path).start() : "");
  const bool is_json = start.starts_with('{');
  if (!is_json && start.find("\"Feature") != std::string::npos) {
    throw Error(
        "{}: it holds GeoJSON, but other text comes before the first '{{'\n  JSON has no comments "
        "or code fences. Remove the lines around it.",
        name);
  }
  throw Error(
      "{}: GDAL cannot open it as a vector layer: {}{}", name, messages.failure,
      is_json
          ? "\n  It may be JSON or JSON Lines that is not GeoJSON. Convert it to CSV or Parquet."
          : "");
}

bool has_features(OGRLayer& layer) {
  const bool any = OGRFeatureUniquePtr(layer.GetNextFeature()) != nullptr;
  layer.ResetReading();
  return any;
}

/// Copies the layers' features in their order, with FIDs from 1, and each field of any of them.
OGRLayer* join_layers(const std::vector<OGRLayer*>& layers, GDALDataset& into) {
  OGRLayer* all = into.CreateLayer(layers.front()->GetName(), layers.front()->GetSpatialRef());
  for (OGRLayer* layer : layers) {
    for (const OGRFieldDefn* field : layer->GetLayerDefn()->GetFields()) {
      if (all->GetLayerDefn()->GetFieldIndex(field->GetNameRef()) < 0 &&
          all->CreateField(field) != OGRERR_NONE)
        throw std::bad_alloc();
    }
  }
  int64_t fid = 0;
  for (OGRLayer* layer : layers) {
    for (const auto& feature : *layer) {
      OGRFeature copy(all->GetLayerDefn());
      copy.SetFrom(feature.get());
      copy.SetFID(++fid);
      if (all->CreateFeature(&copy) != OGRERR_NONE) throw std::bad_alloc();
    }
  }
  return all;
}

}  // namespace

GDALDatasetUniquePtr open_dataset(const std::string& name, GdalMessages& messages,
                                  const std::vector<std::string>& options) {
  CPLStringList optional;
  for (const std::string& option : options) optional.AddString(('@' + option).c_str());
  const auto open = [&](const std::string& path) {
    return GDALDatasetUniquePtr(GDALDataset::Open(
        path.c_str(), GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR, nullptr, optional.List()));
  };
  const std::string path = readable_path(name);
  GDALDatasetUniquePtr dataset = open(path);
  if (!dataset && lower_case(path).ends_with(".zip")) {
    // A downloaded archive often holds its files in a subfolder.
    const std::string archive = fmt::format("/vsizip/{{{}}}", path);
    const CPLStringList names(VSIReadDir(archive.c_str()));
    messages.failure.clear();
    dataset = open(archive);
    for (int i = 0; !dataset && i < names.size(); ++i) {
      if (!EQUAL(names[i], "__MACOSX")) dataset = open(fmt::format("{}/{}", archive, names[i]));
    }
    if (dataset) messages.failure.clear();
  }
  if (!dataset) refuse_dataset(name, path, messages);
  return dataset;
}

GDALDatasetUniquePtr memory_dataset() {
  return GDALDatasetUniquePtr(
      GetGDALDriverManager()->GetDriverByName("MEM")->Create("", 0, 0, 0, GDT_Unknown, nullptr));
}

VectorLayer::VectorLayer(GDALDatasetUniquePtr opened, const std::string& path,
                         const LayerChoice& choice)
    : dataset(std::move(opened)) {
  std::vector<std::string> all;
  std::vector<OGRLayer*> suited;
  for (OGRLayer* one : dataset->GetLayers()) {
    all.push_back(
        fmt::format("{} ({})", one->GetName(), OGRGeometryTypeToName(one->GetGeomType())));
    if (choice.name.empty() && choice.rank(*one) > 0) suited.push_back(one);
  }
  if (!choice.name.empty()) {
    layer = dataset->GetLayerByName(choice.name.c_str());
    if (layer != nullptr) return;
    throw Error("{}: it has no layer '{}'\n  Its layers are: {}.", path, choice.name, listed(all));
  }
  if (suited.empty())
    throw Error("{}: it has no {}\n  Its layers are: {}.{}", path, choice.contents, listed(all),
                choice.way_out);
  const auto score = [&](OGRLayer* one) {
    return std::pair(suited.size() == 1 || has_features(*one), choice.rank(*one));
  };
  const auto best = score(std::ranges::max(suited, {}, score));
  std::vector<OGRLayer*> chosen;
  std::ranges::copy_if(suited, std::back_inserter(chosen),
                       [&](OGRLayer* one) { return score(one) == best; });
  layer = chosen.front();
  if (chosen.size() == 1) return;
  if (driver().ends_with("KML")) {
    copy = memory_dataset();
    layer = join_layers(chosen, *copy);
    return;
  }
  std::vector<std::string> names;
  std::ranges::transform(chosen, std::back_inserter(names),
                         [](OGRLayer* one) { return one->GetName(); });
  throw Error("{}: it has several layers of {}: {}\n  Choose one with {}.", path, choice.contents,
              listed(names), choice.flag);
}

std::optional<Box> extent_of(OGRLayer& layer, bool may_scan) {
  OGREnvelope box;
  if (layer.GetExtent(&box, may_scan) != OGRERR_NONE) return std::nullopt;
  return Box{{box.MinX, box.MinY}, {box.MaxX, box.MaxY}};
}

void forward_warnings(GdalMessages& messages, const std::string& path, Warnings& warnings) {
  for (const std::string& text : std::exchange(messages.warnings, {}))
    warnings.add("{}: GDAL: {}", path, text);
}

}  // namespace pinpoly
