#include "match/polygon_matcher.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/points/parse.hpp"
#include "io/polygons/buffer.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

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

}  // namespace

void warn_of_units(const PolygonLayer& layer, const std::optional<Crs>& crs, Warnings& warnings) {
  if (!crs) {
    warnings.add(
        "{}: neither it nor the points have a CRS that can be used, so one unit is taken for a "
        "metre\n  Name the CRS with {}.",
        layer.path, layer.flag("polygons-crs"));
    return;
  }
  Box bounds = layer.polygons.bounds();
  bounds.add(bounds_of(layer.paths.vertices));
  const double scale =
      crs->geographic() || bounds.empty() ? 1 : map_scale(*crs, bounds.at(0.5, 0.5));
  if (std::abs(scale - 1) > 0.01) {
    warnings.add(
        "{}: distances are measured on its map, {}, which draws them {:.2f} times their length "
        "here\n  "
        "For metres on the ground, give the polygons in longitude and latitude.",
        layer.path, crs->description(), scale);
  }
}

PolygonMatcher::PolygonMatcher(PolygonLayer layer, const MatchOptions& options,
                               std::span<const SourceInfo> sources, Log& log)
    : options_(options), layer_(std::move(layer)) {
  const std::vector<PointGroup> groups = group_by_crs(sources, by_crs_);
  const std::optional<Crs> points_crs = groups.size() == 1 ? groups.front().crs : std::nullopt;
  if (!layer_.crs && options.in_points_crs) layer_.crs = points_crs;
  if (!layer_.crs && layer_.path.empty()) layer_.crs = groups.front().crs;
  shape_polygons(points_crs, log);

  double points = 0;
  for (const PointGroup& group : groups) {
    log.timed("crs", [&] { mappings_.emplace_back(group, layer_, options.wrap_longitude, log); });
    points += group.points ? static_cast<double>(*group.points) : IndexOptions().points;
  }

  const std::vector<int32_t> order = precedence(original(), layer_.fids, options.overlap,
                                                [this](size_t shape) { return rough_area(shape); });
  const PolygonSet& polygons = mappings_.front().polygons();
  // Building an index starts on few threads, so these fill each other's idle cores.
  const std::array<std::function<void()>, 3> steps{
      [&] { log.timed("index", [&] { index_polygons(polygons, order, points); }); },
      [&] { log.timed("index", [&] { index_segments(order); }); },
      [&] {
        if (!options.has_buffer()) validate(log);
      }};
  parallel_for_each(steps, [](const auto& step) { step(); });
  if (layer_.path.empty()) return;
  log.explain(fmt::format(
      "indexed {} with {} in {:.1f} MB", counted(layer_.features - layer_.left_out, "polygon"),
      counted(polygons.edge_count(), "edge"), static_cast<double>(index_->bytes()) / 1e6));
}

const CrsMapping& PolygonMatcher::mapping(const std::string& crs) const {
  const auto found = by_crs_.find(crs);
  return mappings_[found == by_crs_.end() ? 0 : found->second];
}

void PolygonMatcher::validate(Log& log) const {
  log.timed("validate", [&] { check_validity(layer_, log.warnings); });
}

void PolygonMatcher::shape_polygons(const std::optional<Crs>& points_crs, Log& log) {
  if (options_.wrap_longitude || options_.has_buffer()) original_ = layer_.polygons;
  handle_antimeridian(layer_, options_.wrap_longitude, log.warnings);
  if (options_.has_buffer()) validate(log);
  if (!options_.has_buffer() && !options_.nearest) return;
  const std::optional<Crs>& crs = layer_.crs ? layer_.crs : points_crs;
  warn_of_units(layer_, crs, log.warnings);
  const Metric& metric = metric_.emplace(crs);
  if (!options_.has_buffer()) return;
  read_buffers(log.warnings);

  const auto holds_nothing = [&](size_t p) {
    return layer_.polygons.polygon_starts[p] == layer_.polygons.polygon_starts[p + 1];
  };
  std::vector<size_t> present;
  for (size_t p = 0; p < layer_.fids.size(); ++p) {
    if (!holds_nothing(p)) present.push_back(p);
  }
  layer_.polygons = log.timed("buffer", [&] { return buffered(layer_, metric, buffers_); });
  if (const auto gone = std::ranges::count_if(present, holds_nothing))
    log.warnings.add("{}: {} leaves nothing of {}", layer_.path,
                     options_.buffer_from.empty()
                         ? fmt::format("{} {}", layer_.flag("buffer"), options_.buffer)
                         : layer_.flag("buffer-from"),
                     counted(gone, "polygon"));
}

void PolygonMatcher::read_buffers(Warnings& warnings) {
  buffers_.assign(layer_.fids.size(), options_.buffer);
  if (options_.buffer_from.empty()) return;
  const Column& column = layer_.columns.at(options_.buffer_from);
  std::vector<std::string> missing;
  for (size_t p = 0; p < column.size(); ++p) {
    Datum value = 0;
    const uint8_t state = parse_value(column.text(p), ValueType::real, false, value);
    buffers_[p] = state == kValid ? real_of(value) : 0;
    if (state == kNull) missing.push_back(std::to_string(layer_.fids[p]));
    if (state != kUnreadable && std::abs(buffers_[p]) <= 1e6) continue;
    throw Error(
        "{}, feature {}: field '{}' holds '{}', which is no buffer\n  Make it a number of metres "
        "up to 1,000,000, or null for none.",
        layer_.path, layer_.fids[p], column.name, column.text(p));
  }
  if (missing.empty()) return;
  warnings.add("{}: field '{}' is null for {}, which get no buffer: FID {}", layer_.path,
               column.name, counted(missing.size(), "shape"), listed(missing, 5));
}

/// It only has to order the shapes. In the layer's units.
double PolygonMatcher::rough_area(size_t shape) const {
  double area = original().area(shape);
  if (layer_.paths.empty() || buffers_.empty() || !metric_) return area;
  const double radius = std::max(buffers_[shape], 0.0) / metric_->metres_per_unit();
  layer_.paths.for_each_path(shape, [&](std::span<const Point> path) {
    area += std::numbers::pi * radius * radius;
    for (size_t i = 1; i < path.size(); ++i)
      area += 2 * radius * std::hypot(path[i].x - path[i - 1].x, path[i].y - path[i - 1].y);
  });
  return area;
}

void PolygonMatcher::index_polygons(const PolygonSet& polygons, std::span<const int32_t> order,
                                    double points) {
  view_.every = options_.overlap == Overlap::all;
  index_ = std::make_unique<PolygonIndex>(
      polygons, order, IndexOptions{options_.boundary, view_.every || options_.has_test, points});
  view_.polygons = index_->view();
}

void PolygonMatcher::index_segments(std::span<const int32_t> order) {
  if (!metric_ || (layer_.paths.empty() && !options_.nearest)) return;
  buffered_ = SegmentIndex(nullptr, layer_.paths, buffers_, std::nullopt, *metric_);
  if (options_.nearest)
    nearest_ = SegmentIndex(&layer_.polygons, layer_.paths, buffers_, options_.nearest, *metric_);
  ranks_.resize(order.size());
  for (int32_t rank = 0; rank < std::ssize(order); ++rank) ranks_[order[rank]] = rank;
  view_.buffered = buffered_.view();
  view_.nearest = nearest_.view();
  view_.ranks = ranks_.data();
  view_.metres_per_unit = metric_->metres_per_unit();
}

ShapesView PolygonMatcher::uploaded(const Upload& upload) const {
  ShapesView copy = view_;
  copy.polygons = index_->uploaded(upload);
  copy.buffered = buffered_.uploaded(upload);
  copy.nearest = nearest_.uploaded(upload);
  upload(copy.ranks, ranks_.size());
  return copy;
}

bool PolygonMatcher::may_touch(const Box& in_index, const Box& in_layer) const {
  return index_->may_touch(in_index) || buffered_.may_touch(in_layer) ||
         nearest_.may_touch(in_layer);
}

std::function<bool(const Box&)> PolygonMatcher::may_match(const CrsMapping& mapping) const {
  if (mapping.moves_points() || (view_.has_segments() && mapping.transforms())) return {};
  return [this](const Box& box) { return may_touch(box, box); };
}

}  // namespace pinpoly
