#include "io/crs/dataset.hpp"

#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {

GDALDatasetUniquePtr open_dataset(const std::string& path, GdalMessages& messages) {
  const auto open = [](const std::string& name) {
    return GDALDatasetUniquePtr(
        GDALDataset::Open(name.c_str(), GDAL_OF_VECTOR | GDAL_OF_VERBOSE_ERROR));
  };
  GDALDatasetUniquePtr dataset = open(path);
  if (!dataset && lower_case(path).ends_with(".zip")) {
    // A downloaded archive often holds its files in a subfolder.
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

OGRLayer& choose_layer(GDALDataset& dataset, const std::string& path, const LayerChoice& choice) {
  std::vector<std::string> all;
  std::vector<std::string> suited;
  for (OGRLayer* layer : dataset.GetLayers()) {
    all.push_back(
        fmt::format("{} ({})", layer->GetName(), OGRGeometryTypeToName(layer->GetGeomType())));
    if (choice.suits(*layer)) suited.emplace_back(layer->GetName());
  }
  if (choice.name.empty() && suited.empty()) {
    throw Error("{}: it has no {}\n  Its layers are: {}.", path, choice.contents, listed(all));
  }
  if (choice.name.empty() && suited.size() > 1) {
    throw Error("{}: it has several layers of {}: {}\n  Choose one with {}.", path, choice.contents,
                listed(suited), choice.flag);
  }
  const std::string& name = choice.name.empty() ? suited.front() : choice.name;
  OGRLayer* layer = dataset.GetLayerByName(name.c_str());
  if (layer == nullptr)
    throw Error("{}: it has no layer '{}'\n  Its layers are: {}.", path, name, listed(all));
  return *layer;
}

}  // namespace pinpoly
