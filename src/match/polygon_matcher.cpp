#include "match/polygon_matcher.hpp"

#include <algorithm>
#include <cmath>

#include "io/points/parse.hpp"
#include "io/polygons/buffer.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

/// Fills `by_crs` with the group of each text of a CRS.
std::vector<PointGroup> group_by_crs(std::span<const SourceInfo> sources,
                                     std::map<std::string, size_t>& by_crs) {
  std::vector<PointGroup> groups;
  for (const SourceInfo& source : sources) {
    const auto [entry, fresh] = by_crs.try_emplace(source.crs);
    if (fresh) {
      const std::optional<Crs> crs = optional_crs(source.crs, source.name);
      const auto same = std::ranges::find_if(groups, [&](const PointGroup& group) {
        return crs && group.crs ? crs->same_as(*group.crs) : !crs && !group.crs;
      });
      entry->second = same - groups.begin();
      if (same == groups.end()) groups.push_back({source.name, crs, 0, source.crs_lack});
    }
    std::optional<uint64_t>& points = groups[entry->second].points;
    points = points && source.points ? std::optional(*points + *source.points) : std::nullopt;
  }
  if (groups.empty()) groups.push_back({"the input", std::nullopt, 0});
  for (PointGroup& group : groups) group.alone = groups.size() == 1;
  return groups;
}

void warn_of_units(const PolygonLayer& layer, const std::optional<Crs>& crs, Warnings& warnings) {
  if (!crs) {
    warnings.add(
        "{}: neither it nor the points have a CRS that can be used, so one unit is taken for a "
        "metre\n  Name the "
        "CRS with --polygons-crs.",
        layer.path);
    return;
  }
  const double scale = crs->geographic() || layer.polygons.vertices.empty()
                           ? 1
                           : map_scale(*crs, layer.polygons.bounds().at(0.5, 0.5));
  if (std::abs(scale - 1) > 0.01) {
    warnings.add(
        "{}: distances are measured on its map, {}, which draws them {:.2f} times their length "
        "here\n  "
        "For metres on the ground, give the polygons in longitude and latitude.",
        layer.path, crs->description(), scale);
  }
}

}  // namespace

PolygonMatcher::PolygonMatcher(PolygonLayer layer, const MatchOptions& options,
                               std::span<const SourceInfo> sources, Log& log)
    : options_(options), layer_(std::move(layer)) {
  const std::vector<PointGroup> groups = group_by_crs(sources, by_crs_);
  const std::optional<Crs> points_crs = groups.size() == 1 ? groups.front().crs : std::nullopt;
  if (!layer_.crs && options.in_points_crs) layer_.crs = points_crs;
  if (!layer_.crs && layer_.path.empty()) layer_.crs = groups.front().crs;
  shape_polygons(points_crs, log);
  read_ranges();

  double points = 0;
  for (const PointGroup& group : groups) {
    log.timed("crs", [&] { mappings_.emplace_back(group, layer_, options.wrap_longitude, log); });
    points += group.points ? static_cast<double>(*group.points) : IndexOptions().points;
  }

  const Stage stage(log.timeline, "index");
  const std::vector<int32_t> order = precedence(original(), layer_.fids, options.overlap);
  const PolygonSet& polygons = mappings_.front().polygons();
  index_ = std::make_unique<PolygonIndex>(
      polygons, order,
      IndexOptions{options.boundary, rules_.every || rules_.ranges != nullptr, points});
  if (options.nearest && metric_)
    nearest_ = std::make_unique<NearestIndex>(layer_.polygons, order, *metric_, *options.nearest);
  log.explain(fmt::format(
      "indexed {} with {} in {:.1f} MB", counted(layer_.features - layer_.left_out, "polygon"),
      counted(polygons.edge_count(), "edge"), static_cast<double>(index_->bytes()) / 1e6));
}

const CrsMapping& PolygonMatcher::mapping(const std::string& crs) const {
  const auto found = by_crs_.find(crs);
  return mappings_[found == by_crs_.end() ? 0 : found->second];
}

void PolygonMatcher::shape_polygons(const std::optional<Crs>& points_crs, Log& log) {
  if (options_.wrap_longitude || options_.buffer != 0) original_ = layer_.polygons;
  handle_antimeridian(layer_, options_.wrap_longitude, log.warnings);
  log.timed("validate", [&] { check_validity(layer_, log.warnings); });
  if (options_.buffer == 0 && !options_.nearest) return;
  const std::optional<Crs>& crs = layer_.crs ? layer_.crs : points_crs;
  warn_of_units(layer_, crs, log.warnings);
  const Metric& metric = metric_.emplace(crs);
  if (options_.buffer == 0) return;

  const auto holds_nothing = [&](size_t p) {
    return layer_.polygons.polygon_starts[p] == layer_.polygons.polygon_starts[p + 1];
  };
  std::vector<size_t> present;
  for (size_t p = 0; p < layer_.fids.size(); ++p) {
    if (!holds_nothing(p)) present.push_back(p);
  }
  layer_.polygons = log.timed("buffer", [&] { return buffered(layer_, metric, options_.buffer); });
  if (const auto gone = std::ranges::count_if(present, holds_nothing))
    log.warnings.add("{}: --buffer {} leaves nothing of {}", layer_.path, options_.buffer,
                     counted(gone, "polygon"));
}

void PolygonMatcher::read_ranges() {
  rules_.every = options_.overlap == Overlap::all;
  if (!options_.has_height_ranges()) return;
  ranges_.assign(layer_.fids.size() + 1, {-Box::kFar, Box::kFar});
  rules_.ranges = ranges_.data();
  for (const auto& [name, end] : {std::pair(options_.z_min_from, &HeightRange::low),
                                  std::pair(options_.z_max_from, &HeightRange::high)}) {
    if (name.empty()) continue;
    const Column& column = layer_.columns.at(name);
    for (size_t p = 0; p < column.size(); ++p) {
      if (column.nulls[p]) continue;
      ranges_[p].*end = parse_number(column.text(p), false);
      if (!std::isnan(ranges_[p].*end)) continue;
      throw Error(
          "{}, feature {}: field '{}' holds '{}', which is not a height\n  Make it a number, or "
          "null for no limit.",
          layer_.path, layer_.fids[p], column.name, column.text(p));
    }
  }
}

std::function<bool(const Box&)> PolygonMatcher::may_match(const CrsMapping& mapping) const {
  if (mapping.moves_points()) return {};
  double margin = 0;
  if (options_.nearest && metric_) {
    if (mapping.transforms() || metric_->geographic()) return {};
    margin = *options_.nearest * 1.001 / metric_->metres_per_unit();
  }
  return [this, margin](const Box& box) { return index_->may_touch(box.widened(margin)); };
}

void PolygonMatcher::find_nearest(const CrsMapping& mapping, PointBatch& batch) const {
  batch.distances.resize(batch.count);
  size_t i = 0;
  std::function<bool(int32_t)> admits;
  if (rules_.ranges != nullptr)
    admits = [&](int32_t polygon) { return rules_.admits(polygon, batch.heights[i]); };
  for (; i < batch.count; ++i) {
    batch.distances[i] = batch.ids[i] == kNoPolygon ? kNan : 0;
    if (batch.ids[i] != kNoPolygon || !batch.chosen(i)) continue;
    if (const auto found = nearest_->find(mapping.in_layer_crs(batch.position(i)), admits)) {
      batch.ids[i] = found->polygon;
      batch.distances[i] = found->metres;
    }
  }
}

size_t PolygonMatcher::refine(const CrsMapping& mapping, PointBatch& batch) const {
  const std::span<int32_t> ids = batch.polygons();
  for (size_t i = 0; batch.flags != nullptr && i < ids.size(); ++i)
    ids[i] = batch.flags[i] != 0 ? ids[i] : kNoPolygon;
  for (size_t i = 0; rules_.ranges != nullptr && i < ids.size(); ++i)
    ids[i] = admitted(index_->view(), rules_, ids[i], batch.position(i), batch.heights[i]);
  if (nearest_) find_nearest(mapping, batch);
  return ids.size() - std::ranges::count(ids, kNoPolygon);
}

}  // namespace pinpoly
