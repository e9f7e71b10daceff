#include "match/crs_mapping.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "index/locate.hpp"
#include "io/crs/longitude.hpp"
#include "io/crs/reproject.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

struct Scaled {
  const char* words;
  double factor;
};
constexpr std::array<Scaled, 5> kScaledDegrees{
    {{"times 10^7", 1e7},
     {"times 10^6", 1e6},
     {"times 10^5", 1e5},
     {"in semicircles, times 2^31 / 180", 0x1p31 / 180},
     {"in milliseconds of arc, times 3,600,000", 3.6e6}}};

/// Adding a vertex costs several times as much as transforming a point, and makes the index larger.
/// Below 200,000 vertices neither cost matters.
size_t most_added_vertices(std::optional<uint64_t> points) {
  return std::clamp<uint64_t>(points.value_or(0) / 8, 200'000, 20'000'000);
}

}  // namespace

void handle_antimeridian(PolygonLayer& layer, bool wrap, Warnings& warnings) {
  if (layer.crs ? !layer.crs->geographic() : !wrap) return;
  const std::string flag = layer.flag("wrap-longitude");
  if (wrap) {
    if (!could_be_degrees(layer.polygons.bounds())) {
      throw Error("{}: {} is for degrees, but it covers {}\n  Name its CRS with {}.", layer.path,
                  flag, describe(layer.polygons.bounds()), layer.flag("polygons-crs"));
    }
    layer.polygons = unwrapped(layer.polygons);
    return;
  }
  std::vector<std::string> fids;
  for (const size_t p : across_antimeridian(layer.polygons))
    fids.push_back(std::to_string(layer.fids[p]));
  if (fids.empty() || !could_be_degrees(layer.polygons.bounds())) return;
  warnings.add(
      "{}: longitude 180 seems to be crossed by {}: FID {}\n  They are taken as drawn on a flat "
      "map. {} takes each edge the short way round.",
      layer.path, counted(fids.size(), "polygon"), listed(fids, 5), flag);
}

CrsMapping::CrsMapping(PointGroup group, const PolygonLayer& layer, bool wrap_longitude, Log& log)
    : layer_(&layer), group_(std::move(group)) {
  choose_transformation(wrap_longitude, log);
  moves_points_ = to_polygons_ && !moved_;
  if (wrap_longitude && (!layer.crs || layer.crs->geographic())) moved_ = repeated(layer.polygons);
  checks_longitudes_ = !wrap_longitude && !layer.path.empty() && group_.crs &&
                       group_.crs->geographic() && polygons().bounds().max.x < 180.001;
}

void CrsMapping::choose_transformation(bool wrap_longitude, Log& log) {
  const PolygonLayer& layer = *layer_;
  Warnings& warnings = log.warnings;
  if (!group_.crs || !layer.crs) {
    if ((group_.crs || layer.crs) && group_.points != 0) {
      warnings.add(
          "{} has {}, so it is taken to be in that of {}, {}\n  Name it with {} to confirm or "
          "correct this.",
          layer.crs ? group_.name : layer.path, layer.crs ? group_.crs_lack : layer.crs_lack,
          layer.crs ? layer.path : group_.name, describe(layer.crs ? layer.crs : group_.crs),
          layer.crs ? "--points-crs" : layer.flag("polygons-crs"));
    }
    return;
  }
  if (group_.crs->same_as(*layer.crs)) return;

  to_polygons_ = std::make_unique<Transformation>(*group_.crs, *layer.crs);
  const double metres_per_unit = layer.crs->metres_per_unit();

  // With fewer points than vertices, moving the points is less work. PROJ also wraps each point.
  const size_t vertices = layer.polygons.vertices.size();
  const bool moves_polygons = !wrap_longitude && group_.alone && vertices > 0 &&
                              group_.points.value_or(UINT64_MAX) >= vertices;
  if (moves_polygons)
    moved_ = reproject(layer.polygons, *to_polygons_, metres_per_unit,
                       most_added_vertices(group_.points));
  log.explain(
      moved_
          ? fmt::format("moved the polygons into {}, with {} more vertices", describe(group_.crs),
                        with_commas(moved_->vertices.size() - layer.polygons.vertices.size()))
          : fmt::format(
                "moving each point into {}: the polygons cannot be moved safely, or not as quickly",
                describe(layer.crs)));
}

CrsWarnings CrsMapping::apply(void* points, size_t count, const PointCoding& source) const {
  CrsWarnings counts;
  if (!moves_points()) {
    for (size_t i = 0; checks_longitudes_ && i < count; ++i) {
      const double x = point_at(points, source, i).x;
      counts.beyond_180 += x > 180.001 && x <= 360 ? 1 : 0;
    }
    return counts;
  }
  auto* bytes = static_cast<uint8_t*>(points);
  // Backwards, because a Point takes the space of two IntPoints.
  for (size_t i = count; i-- > 0;) {
    Point p = source ? (*source)(load<IntPoint>(bytes + i * sizeof(IntPoint)))
                     : load<Point>(bytes + i * sizeof(Point));
    if (!std::isnan(p.x)) {
      p = to_polygons_->forward(p);
      counts.untransformed += std::isfinite(p.x) && std::isfinite(p.y) ? 0 : 1;
    }
    store(bytes + i * sizeof(Point), p);
  }
  return counts;
}

std::string CrsMapping::likely_cause(const Box& extent) const {
  if (extent.empty()) return "No row has usable coordinates. Check --x and --y.";
  if (group_.crs && group_.crs->geographic() && !could_be_degrees(extent)) {
    return "The points are not longitude and latitude. Check --x and --y, or name their CRS with "
           "--points-crs.";
  }
  if (layer_->crs && layer_->crs->geographic() && !could_be_degrees(layer_->extent)) {
    return "The polygons are not in degrees, as their CRS says. Name the right one with " +
           layer_->flag("polygons-crs") + ".";
  }
  const Box bounds = layer_->paths.empty() ? polygons().bounds() : layer_->extent;
  if (!moves_points() && extent.meets(bounds))
    return "The extents overlap, so the points may simply miss every polygon.";
  return "They cover different places, or a CRS is wrong or missing: see --points-crs and " +
         layer_->flag("polygons-crs") + ".";
}

std::string CrsMapping::no_match_text(const std::string& name, const Box& extent,
                                      std::span<const Point> sample, const IndexView& index) const {
  std::string text = fmt::format(
      "no point of {} lies in any polygon of {}\n  points:   {}; {}\n  polygons: {}; {}\n", name,
      layer_->path, describe(extent), describe(group_.crs), describe(layer_->extent),
      describe(layer_->crs));
  if (moved_ && to_polygons_ && !moves_points())
    text += fmt::format("            {} in the points' CRS\n", describe(moved_->bounds()));
  const auto matches = [&](auto change) {
    return std::ranges::count_if(sample, [&](Point p) {
      return locate(index, DoubleReader{},
                    moves_points() ? to_polygons_->forward(change(p)) : change(p)) != kNoPolygon;
    });
  };
  // GPS receivers and phones store degrees as integers.
  const bool may_be_scaled = (!group_.crs || group_.crs->geographic()) &&
                             !could_be_degrees(extent) && layer_->crs &&
                             (group_.crs || layer_->crs->geographic());
  for (const Scaled& scaled : kScaledDegrees) {
    const double factor = scaled.factor;
    if (may_be_scaled && matches([&](Point p) { return Point{p.x / factor, p.y / factor}; }) > 0)
      return fmt::format("{}  The values look like degrees {}. Divide both columns by that first.",
                         text, scaled.words);
  }
  const auto swapped = matches([](Point p) { return Point{p.y, p.x}; });
  if (swapped == 0)
    return fmt::format("{}  {} Swapping x and y would not help.", text, likely_cause(extent));
  return fmt::format(
      "{}  With x and y swapped, {} of a sample of {} would match. Exchange the columns with --x "
      "and --y.",
      text, with_commas(swapped), with_commas(sample.size()));
}

}  // namespace pinpoly
