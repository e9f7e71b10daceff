#include "jobs/matcher.hpp"

#include <algorithm>
#include <cmath>

#include "io/points/parse.hpp"
#include "io/polygons/buffer.hpp"
#include "jobs/batch/neighbourhood.hpp"
#include "jobs/commands/split_names.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

struct Grouping {
  std::vector<PointGroup> groups;
  std::map<std::string, size_t> by_text;
};

Grouping group_by_crs(std::span<const SourceInfo> sources, const Plan& plan) {
  Grouping all;
  for (const SourceInfo& source : sources) {
    const auto [entry, fresh] = all.by_text.try_emplace(source.crs);
    if (fresh) {
      std::optional<Crs> crs;
      if (!plan.points_crs.empty()) crs = Crs::parse(plan.points_crs, "--points-crs");
      if (!crs && !source.crs.empty()) crs = Crs::parse(source.crs, source.name);
      const auto same = std::ranges::find_if(all.groups, [&](const PointGroup& group) {
        return crs && group.crs ? crs->same_as(*group.crs) : !crs && !group.crs;
      });
      entry->second = same - all.groups.begin();
      if (same == all.groups.end()) all.groups.push_back({source.name, crs, 0});
    }
    std::optional<uint64_t>& points = all.groups[entry->second].points;
    points = points && source.points ? std::optional(*points + *source.points) : std::nullopt;
  }
  for (PointGroup& group : all.groups) group.alone = all.groups.size() == 1;
  return all;
}

void warn_of_units(const PolygonLayer& layer, const std::optional<Crs>& crs, Warnings& warnings) {
  if (!crs) {
    warnings.add(
        "{}: neither it nor the points have a CRS, so one unit is taken for a metre\n  Name the "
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

LayerQuery layer_query(const Plan& plan) {
  LayerQuery query{plan.polygons,     plan.layer,  plan.where,
                   plan.polygons_crs, plan.fields, plan.polygons_name};
  if (plan.verb == Verb::split) query.fields = NameTemplate(plan.output).fields();
  for (const std::string& name :
       {plan.id, plan.class_from, plan.choice.z_min_from, plan.choice.z_max_from}) {
    if (!name.empty()) query.fields.push_back(name);
  }
  return query;
}

Matcher::Matcher(Context& context, std::span<const SourceInfo> sources, Use use)
    : plan_(&context.plan) {
  const Plan& plan = context.plan;
  const SourceInfo nothing{.name = "the input", .points = 0};
  if (sources.empty()) sources = {&nothing, 1};
  auto [groups, by_text] = group_by_crs(sources, plan);
  // It keeps each CRS apart, so no point is to be moved.
  for (size_t i = 0; plan.verb == Verb::ground && i < groups.size(); ++i) groups[i].crs.reset();
  const std::optional<Crs> points_crs = groups.size() == 1 ? groups.front().crs : std::nullopt;

  if (!plan.polygons.empty()) {
    LayerQuery query = layer_query(plan);
    if (use == Use::near_sources)
      query.near = [&](const auto& crs) { return neighbourhood(sources, plan, crs); };
    query.far_features_matter = far_features_matter(plan);
    layer_ = context.timed("polygons", [&] { return read_polygons(query, context.warnings); });
    context.inputs.add(layer_.files);
  }
  if (use == Use::attributes) return;
  // Polygons that are typed on the command line are meant in the points' coordinates.
  if (!layer_.crs && !plan.polygons_name.empty()) layer_.crs = points_crs;
  if (plan.polygons.empty() && !layer_.crs) layer_.crs = groups.front().crs;
  shape_polygons(context, points_crs);
  read_ranges(plan.choice);

  std::vector<std::shared_ptr<const CrsMapping>> made;
  double points = 0;
  for (const PointGroup& group : groups) {
    made.push_back(
        context.timed("crs", [&] { return std::make_shared<CrsMapping>(group, layer_, context); }));
    points += group.points ? static_cast<double>(*group.points) : IndexOptions().points;
  }
  for (const auto& [text, group] : by_text) alignments_[text] = made[group];

  const Stage stage(context.timeline, "index");
  const std::vector<int32_t> order = precedence(drawn(), layer_.fids, plan.overlap);
  const PolygonSet& polygons = made.front()->polygons();
  index_ = std::make_unique<PolygonIndex>(
      polygons, order,
      IndexOptions{plan.boundary, rules_.every || rules_.ranges != nullptr, points});
  if (plan.nearest && ground_)
    nearest_ = std::make_unique<NearestIndex>(layer_.polygons, order, *ground_, *plan.nearest);
  context.host.explain(fmt::format(
      "indexed {} with {} in {:.1f} MB", counted(layer_.features - layer_.left_out, "polygon"),
      counted(polygons.edge_count(), "edge"), static_cast<double>(index_->bytes()) / 1e6));
}

void Matcher::shape_polygons(Context& context, const std::optional<Crs>& points_crs) {
  const Plan& plan = context.plan;
  if (plan.wrap_longitude || plan.buffer != 0) drawn_ = layer_.polygons;
  mind_the_seam(layer_, plan.wrap_longitude, context.warnings);
  context.timed("validate", [&] { check_validity(layer_, context.warnings); });
  if (plan.buffer == 0 && !plan.nearest) return;
  const std::optional<Crs>& crs = layer_.crs ? layer_.crs : points_crs;
  warn_of_units(layer_, crs, context.warnings);
  const Ground& ground = ground_.emplace(crs);
  if (plan.buffer == 0) return;

  const auto holds_nothing = [&](size_t p) {
    return layer_.polygons.polygon_starts[p] == layer_.polygons.polygon_starts[p + 1];
  };
  std::vector<size_t> present;
  for (size_t p = 0; p < layer_.fids.size(); ++p) {
    if (!holds_nothing(p)) present.push_back(p);
  }
  layer_.polygons = context.timed("buffer", [&] { return buffered(layer_, ground, plan.buffer); });
  if (const auto gone = std::ranges::count_if(present, holds_nothing))
    context.warnings.add("{}: --buffer {} leaves nothing of {}", layer_.path, plan.buffer,
                         counted(gone, "polygon"));
}

void Matcher::read_ranges(const PointChoice& choice) {
  rules_.every = plan_->overlap == Overlap::all;
  if (!choice.heights_by_polygon()) return;
  ranges_.assign(layer_.fids.size() + 1, {-Box::kFar, Box::kFar});
  rules_.ranges = ranges_.data();
  for (const auto& [name, end] : {std::pair(choice.z_min_from, &HeightRange::low),
                                  std::pair(choice.z_max_from, &HeightRange::high)}) {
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

std::function<bool(const Box&)> Matcher::may_match(const CrsMapping& alignment) const {
  if (alignment.moves_points()) return {};
  double margin = 0;
  if (plan_->nearest && ground_) {
    if (alignment.transforms() || ground_->curved()) return {};
    margin = *plan_->nearest * 1.001 / ground_->metres_per_unit();
  }
  return [this, margin](const Box& box) { return index_->may_touch(box.widened(margin)); };
}

void Matcher::apply_ranges(Passage& passage) const {
  for (size_t i = 0; int32_t& id : passage.ids()) {
    id = admitted(index_->view(), rules_, id, point_at(passage.slot.points, passage.coding, i),
                  passage.heights[i]);
    ++i;
  }
}

void Matcher::find_nearest(Passage& passage) const {
  passage.distances.resize(passage.count);
  size_t i = 0;
  std::function<bool(int32_t)> admits;
  if (rules_.ranges != nullptr)
    admits = [&](int32_t polygon) { return rules_.admits(polygon, passage.heights[i]); };
  for (; i < passage.count; ++i) {
    int32_t& id = passage.slot.ids[i];
    passage.distances[i] = id == kNoPolygon ? kNan : 0;
    if (id != kNoPolygon || !passage.chosen[i]) continue;
    const Point p =
        passage.unit->alignment->in_layer_crs(point_at(passage.slot.points, passage.coding, i));
    if (const auto found = nearest_->find(p, admits)) {
      id = found->polygon;
      passage.distances[i] = found->metres;
    }
  }
}

void Matcher::settle(Passage& passage) const {
  for (size_t i = 0; passage.chosen.left_out > 0 && i < passage.count; ++i)
    passage.slot.ids[i] = passage.chosen.flags[i] != 0 ? passage.slot.ids[i] : kNoPolygon;
  if (rules_.ranges != nullptr) apply_ranges(passage);
  if (nearest_) find_nearest(passage);
  passage.tally.counts.matched = passage.count - std::ranges::count(passage.ids(), kNoPolygon);
}

}  // namespace pinpoly
