#include "batch/layer_loader.hpp"

#include <algorithm>

#include "match/near_inputs.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

bool same_shapes(const LayerOptions& a, const LayerOptions& b) {
  const auto source = [](const LayerQuery& q) {
    return std::tie(q.path, q.layer, q.where, q.crs, q.geometry, q.encoding, q.takes_paths);
  };
  return source(a.query) == source(b.query) && a.match == b.match;
}

}  // namespace

LayerQuery LayerLoader::query_for(size_t layer, const Needs& needs) {
  LayerQuery query = job_.selection.layers[layer].query;
  query.fields = attributes_named(job_.selection, needs, layer);
  if (query.path.empty()) return query;
  if (auto copy = LocalCopy::for_gdal(query.path)) copies_.push_back(std::move(copy));
  return query;
}

PolygonLayer LayerLoader::read(const LayerQuery& query) {
  if (query.path.empty()) return {};
  PolygonLayer layer = job_.timed("polygons", [&] { return read_polygons(query, job_.warnings); });
  job_.protected_files.add(layer.files);
  return layer;
}

PolygonLayer LayerLoader::read(size_t layer, const Needs& needs, bool sample) {
  LayerQuery query = query_for(layer, needs);
  query.sample_only = sample;
  return read(query);
}

std::vector<std::shared_ptr<const PolygonMatcher>> LayerLoader::load(
    const Needs& needs, std::span<const SourceInfo> sources, bool near_only,
    const std::function<void()>& meanwhile) {
  const std::vector<Selection::Layer>& layers = job_.selection.layers;
  std::vector<LayerQuery> queries;
  std::vector<size_t> first_alike;
  for (size_t i = 0; i < layers.size(); ++i) {
    LayerQuery own = query_for(i, needs);
    const size_t first =
        std::ranges::find_if(layers,
                             [&](const auto& other) { return same_shapes(other, layers[i]); }) -
        layers.begin();
    first_alike.push_back(first);
    // An attribute that a rule copies takes its texts' codes from the whole layer.
    own.far_features_matter =
        i == 0 ? needs.layer != Needs::Layer::near_inputs : !own.fields.empty();
    if (near_only && layers[i].columns.empty() &&
        (i > 0 || needs.layer != Needs::Layer::all_shapes))
      own.near = [&, i](const auto& crs) { return boxes_near(sources, layers[i].match, crs); };
    queries.push_back(own);
    if (first == i) continue;
    queries[first].fields.insert(queries[first].fields.end(), own.fields.begin(), own.fields.end());
    queries[first].far_features_matter |= own.far_features_matter;
    if (!own.near) queries[first].near = {};
  }
  std::vector<std::shared_ptr<const PolygonMatcher>> matchers(layers.size());
  parallel_for(layers.size() + 1, [&](size_t i) {
    if (i == layers.size()) return meanwhile();
    if (first_alike[i] != i) return;
    const bool uses_crs = i > 0 || needs.polygons || needs.one_crs;
    matchers[i] = std::make_shared<const PolygonMatcher>(
        read(queries[i]), layers[i].match, sources.first(uses_crs ? sources.size() : 0), job_);
  });
  for (size_t i = 0; i < layers.size(); ++i) matchers[i] = matchers[first_alike[i]];
  return matchers;
}

}  // namespace pinpoly
