#include "jobs/alignment.hpp"

#include <oneapi/tbb/parallel_invoke.h>

#include <algorithm>
#include <cmath>

#include "index/locate.hpp"
#include "io/crs/longitude.hpp"
#include "io/crs/reproject.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

/// A new vertex costs several times what transforming a point does, and then takes room in the
/// index. Up to the lower figure neither matters.
size_t most_added_vertices(std::optional<uint64_t> points) {
  return std::clamp<uint64_t>(points.value_or(0) / 8, 200'000, 20'000'000);
}

bool could_be_degrees(const Box& box) {
  return box.min.x >= -360 && box.max.x <= 360 && box.min.y >= -90.001 && box.max.y <= 90.001;
}

std::string crs_text(const std::optional<Crs>& crs) { return crs ? crs->description() : "no CRS"; }

}  // namespace

std::string describe(const Box& box) {
  if (box.empty()) return "nothing";
  return fmt::format("x {:.10g} to {:.10g}, y {:.10g} to {:.10g}", box.min.x, box.max.x, box.min.y,
                     box.max.y);
}

void mind_the_seam(PolygonLayer& layer, bool wrap, Warnings& warnings) {
  if (layer.crs ? !layer.crs->geographic() : !wrap) return;
  if (wrap) {
    if (!could_be_degrees(layer.polygons.bounds())) {
      throw Error(
          "{}: --wrap-longitude is for degrees, but it covers {}\n  Name its CRS with "
          "--polygons-crs.",
          layer.path, describe(layer.polygons.bounds()));
    }
    layer.polygons = unwrapped(layer.polygons);
    return;
  }
  std::vector<std::string> fids;
  for (const size_t p : across_the_seam(layer.polygons))
    fids.push_back(std::to_string(layer.fids[p]));
  if (fids.empty() || !could_be_degrees(layer.polygons.bounds())) return;
  warnings.add(
      "{}: longitude 180 seems to be crossed by {}: FID {}\n  They are taken as drawn on a flat "
      "map. --wrap-longitude takes each edge the short way round.",
      layer.path, counted(fids.size(), "polygon"), listed(fids, 5));
}

Alignment::Alignment(const SourceInfo& source, const ClassifyPlan& plan, const PolygonLayer& layer,
                     Warnings& warnings, const Host& host)
    : layer_(&layer), source_name_(source.name), source_coding_(source.coding) {
  if (!plan.points_crs.empty()) {
    points_crs_ = Crs::parse(plan.points_crs, "--points-crs");
  } else if (!source.crs.empty()) {
    points_crs_ = Crs::parse(source.crs, source.name);
  }
  choose_route(source, plan, warnings, host);
  moves_points_ = to_polygons_ && !moved_;
  if (plan.wrap_longitude && (!layer.crs || layer.crs->geographic()))
    moved_ = repeated(layer.polygons);
  watches_seam_ = !plan.wrap_longitude && points_crs_ && points_crs_->geographic() &&
                  polygons().bounds().max.x < 180.001;
}

void Alignment::choose_route(const SourceInfo& source, const ClassifyPlan& plan, Warnings& warnings,
                             const Host& host) {
  const PolygonLayer& layer = *layer_;
  if (!points_crs_ || !layer.crs) {
    if (points_crs_ || layer.crs) {
      warnings.add(
          "{} has no CRS, so it is taken to be in that of {}, {}\n  Name it with {} to confirm or "
          "correct this.",
          layer.crs ? source.name : layer.path, layer.crs ? layer.path : source.name,
          crs_text(layer.crs ? layer.crs : points_crs_),
          layer.crs ? "--points-crs" : "--polygons-crs");
    }
    return;
  }
  if (points_crs_->same_as(*layer.crs)) return;

  to_polygons_ = std::make_unique<Transformation>(*points_crs_, *layer.crs);
  const double metres_per_unit = layer.crs->metres_per_unit();
  std::vector<std::string> grids;
  tbb::parallel_invoke(
      [&] {
        if (plan.wrap_longitude) return;  // PROJ wraps each point.
        // With fewer points than vertices, moving the points is less work.
        if (source.points.value_or(UINT64_MAX) < layer.polygons.vertices.size()) return;
        moved_ = reproject(layer.polygons, *to_polygons_, metres_per_unit,
                           most_added_vertices(source.points));
      },
      [&] { grids = to_polygons_->missing_grids(layer.polygons.bounds()); });
  if (!grids.empty()) {
    warnings.add(
        "datum grid {} is not installed, so points may be off by a metre or more from {} to {}\n  "
        "Fetch it with `projsync --file {}`.",
        listed(grids), crs_text(points_crs_), crs_text(layer.crs), grids.front());
  }
  host.explain(
      moved_
          ? fmt::format("moved the polygons into {}, with {} more vertices", crs_text(points_crs_),
                        with_commas(moved_->vertices.size() - layer.polygons.vertices.size()))
          : fmt::format(
                "moving each point into {}: the polygons cannot be moved safely, or not as quickly",
                crs_text(layer.crs)));
}

Doubts Alignment::align(void* points, size_t count) const {
  Doubts doubts;
  if (!moves_points()) {
    for (size_t i = 0; watches_seam_ && i < count; ++i) {
      const double x = point_at(points, source_coding_, i).x;
      doubts.beyond_seam += x > 180.001 && x <= 360 ? 1 : 0;
    }
    return doubts;
  }
  auto* bytes = static_cast<uint8_t*>(points);
  // Backwards, as a Point takes the room of two IntPoints.
  for (size_t i = count; i-- > 0;) {
    Point p = source_coding_ ? (*source_coding_)(load<IntPoint>(bytes + i * sizeof(IntPoint)))
                             : load<Point>(bytes + i * sizeof(Point));
    if (!std::isnan(p.x)) {
      p = to_polygons_->forward(p);
      doubts.untransformed += std::isfinite(p.x) && std::isfinite(p.y) ? 0 : 1;
    }
    store(bytes + i * sizeof(Point), p);
  }
  return doubts;
}

const char* Alignment::likely_cause(const Box& extent) const {
  if (extent.empty()) return "No row has usable coordinates. Check --x and --y.";
  if (points_crs_ && points_crs_->geographic() && !could_be_degrees(extent)) {
    return "The points are not longitude and latitude. Check --x and --y, or name their CRS with "
           "--points-crs.";
  }
  if (layer_->crs && layer_->crs->geographic() && !could_be_degrees(layer_->polygons.bounds())) {
    return "The polygons are not in degrees, as their CRS says. Name the right one with "
           "--polygons-crs.";
  }
  const Box bounds = polygons().bounds();
  if (!moves_points() && extent.meets(bounds))
    return "The extents overlap, so the points may simply miss every polygon.";
  return "They cover different places, or a CRS is wrong or missing: see --points-crs and "
         "--polygons-crs.";
}

std::string Alignment::no_match_text(const Box& extent, std::span<const Point> sample,
                                     const IndexView& index) const {
  std::string text = fmt::format(
      "no point of {} lies in any polygon of {}\n  points:   {}; {}\n  polygons: {}; {}\n",
      source_name_, layer_->path, describe(extent), crs_text(points_crs_),
      describe(layer_->polygons.bounds()), crs_text(layer_->crs));
  if (moved_ && to_polygons_ && !moves_points())
    text += fmt::format("            {} in the points' CRS\n", describe(moved_->bounds()));
  const auto swapped = std::ranges::count_if(sample, [&](Point p) {
    const Point other{p.y, p.x};
    return locate(index, DoubleReader{}, moves_points() ? to_polygons_->forward(other) : other) !=
           kNoPolygon;
  });
  if (swapped == 0)
    return fmt::format("{}  {} Swapping x and y would not help.", text, likely_cause(extent));
  return fmt::format(
      "{}  With x and y swapped, {} of a sample of {} would match. Exchange the columns with --x "
      "and --y.",
      text, with_commas(swapped), with_commas(sample.size()));
}

}  // namespace pinpoly
