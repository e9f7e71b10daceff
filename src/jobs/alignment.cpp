#include "jobs/alignment.hpp"

#include <oneapi/tbb/parallel_invoke.h>

#include <algorithm>
#include <cmath>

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

Alignment::Alignment(const SourceInfo& source, const std::string& points_crs,
                     const PolygonLayer& layer, Warnings& warnings, const Host& host)
    : layer_(&layer), source_name_(source.name), source_coding_(source.coding) {
  if (!points_crs.empty()) {
    points_crs_ = Crs::parse(points_crs, "--points-crs");
  } else if (!source.crs.empty()) {
    points_crs_ = Crs::parse(source.crs, source.name);
  }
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

size_t Alignment::align(void* points, size_t count) const {
  if (!moves_points()) return 0;
  size_t failures = 0;
  auto* bytes = static_cast<uint8_t*>(points);
  // Backwards, as a Point takes the room of two IntPoints.
  for (size_t i = count; i-- > 0;) {
    Point p = source_coding_ ? (*source_coding_)(load<IntPoint>(bytes + i * sizeof(IntPoint)))
                             : load<Point>(bytes + i * sizeof(Point));
    if (!std::isnan(p.x)) {
      p = to_polygons_->forward(p);
      failures += std::isfinite(p.x) && std::isfinite(p.y) ? 0 : 1;
    }
    store(bytes + i * sizeof(Point), p);
  }
  return failures;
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
  if (!moves_points()) {
    if (extent.meets(bounds))
      return "The extents overlap, so the points may simply miss every polygon.";
    if (bounds.meets({{extent.min.y, extent.min.x}, {extent.max.y, extent.max.x}})) {
      return "They would overlap with x and y swapped.";
    }
  }
  return "They cover different places, or a CRS is wrong or missing: see --points-crs and "
         "--polygons-crs.";
}

std::string Alignment::no_match_text(const Box& extent) const {
  std::string text = fmt::format(
      "no point of {} lies in any polygon of {}\n  points:   {}; {}\n  polygons: {}; {}\n",
      source_name_, layer_->path, describe(extent), crs_text(points_crs_),
      describe(layer_->polygons.bounds()), crs_text(layer_->crs));
  if (moved_)
    text += fmt::format("            {} in the points' CRS\n", describe(moved_->bounds()));
  return text + "  " + likely_cause(extent);
}

}  // namespace pinpoly
