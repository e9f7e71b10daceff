#include "match/near_inputs.hpp"

#include <cmath>
#include <map>

#include "io/crs/transformation.hpp"
#include "io/points/parse.hpp"

namespace pinpoly {
namespace {

/// A tile is small enough for samples to trace its outline, unless a pole, longitude 180 or the end
/// of a projection lies in it. The inverse transformation detects those cases.
std::optional<Box> transformed(const Box& box, const Transformation& to_layer) {
  constexpr int kSteps = 4;
  const Box around = box.widened(0.05 * std::max(box.width(), box.height()));
  Box image;
  for (int row = 0; row <= kSteps; ++row) {
    for (int column = 0; column <= kSteps; ++column) {
      const Point p = to_layer.forward(around.at(1.0 * column / kSteps, 1.0 * row / kSteps));
      if (!usable(p)) return std::nullopt;
      image.add(p);
    }
  }
  if (!box.contains(to_layer.inverse(image.at(0.5, 0.5)))) return std::nullopt;
  return image.widened(0.05 * std::max(image.width(), image.height()));
}

}  // namespace

std::optional<Box> header_bounds(const SourceInfo& source) {
  if (!source.claimed_bounds || !source.coding) return std::nullopt;
  const Box box = source.claimed_bounds->widened(
      2 * std::max(std::abs(source.coding->x.scale), std::abs(source.coding->y.scale)));
  return !box.empty() && usable(box.min) && usable(box.max) ? std::optional(box) : std::nullopt;
}

bool is_far(const SourceInfo& source, const PolygonMatcher& matcher) {
  const CrsMapping& mapping = matcher.mapping(source.crs);
  const std::optional<Box> own = header_bounds(source);
  const std::optional<Box> in_layer =
      own && mapping.transforms() ? transformed(*own, mapping.transformation()) : own;
  return own && in_layer &&
         !matcher.may_touch(mapping.moves_points() ? *in_layer : *own, *in_layer);
}

std::optional<std::vector<Box>> boxes_near(std::span<const SourceInfo> sources,
                                           const MatchOptions& options,
                                           const std::optional<Crs>& polygons_crs) {
  const double reach = std::max(options.buffer, 0.0) + options.nearest.value_or(0);
  if (options.wrap_longitude || !options.buffer_from.empty() ||
      (reach > 0 && (!polygons_crs || polygons_crs->geographic())))
    return std::nullopt;
  const double margin =
      reach > 0 && polygons_crs ? 1.01 * reach / polygons_crs->metres_per_unit() : 0;
  std::map<std::string, std::unique_ptr<Transformation>> transformations;
  std::vector<Box> boxes;
  for (const SourceInfo& source : sources) {
    if (source.points == 0) continue;
    const auto [entry, fresh] = transformations.try_emplace(source.crs);
    if (fresh && !source.crs.empty() && polygons_crs) {
      const Crs crs = Crs::parse(source.crs, source.name);
      if (!crs.same_as(*polygons_crs))
        entry->second = std::make_unique<Transformation>(crs, *polygons_crs);
    }
    std::optional<Box> box = header_bounds(source);
    if (box && entry->second) box = transformed(*box, *entry->second);
    if (!box) return std::nullopt;
    boxes.push_back(box->widened(margin));
  }
  return boxes;
}

}  // namespace pinpoly
