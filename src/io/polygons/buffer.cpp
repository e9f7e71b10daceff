#include "io/polygons/buffer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "io/crs/longitude.hpp"
#include "io/polygons/geos.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

using Shape = Geos::Shape;

constexpr double kEarthRadius = 6.37e6;
/// The local projection's scale is true to 4 parts in a million within this many metres.
constexpr double kLocalRadius = 30e3;

class Buffering {
 public:
  Buffering(const Geos& geos, const Metric& metric, double metres)
      : metric_(&metric),
        metres_(metres),
        tolerance_(std::max(1e-3, std::abs(metres) * 1e-5)),
        // A chord across the angle a is off by radius * a^2 / 8. GEOS may lengthen a step by half.
        quadrant_steps_(static_cast<int>(
            std::ceil(1.5 * std::numbers::pi / 2 /
                      std::sqrt(8 * tolerance_ / std::max(std::abs(metres), 1e-3))))),
        geos_(geos) {}

  void add(const PolygonSet& set, size_t polygon, PolygonSet& out) const {
    if (set.polygon_starts[polygon] == set.polygon_starts[polygon + 1]) return;
    Shape area = valid_area(set, polygon);
    area = metric_->geographic() ? on_ellipsoid(std::move(area))
                                 : buffer(area, metres_ / metric_->metres_per_unit());
    geos_.add_parts(area.get(), out);
  }

  /// The outline around a line or a point.
  Shape around(std::span<const Point> path) const {
    const std::array point{path.front(), path.front()};
    if (path.size() == 1) path = point;
    if (!metric_->geographic())
      return buffer(geos_.line(path), metres_ / metric_->metres_per_unit());
    std::vector<Shape> bands;
    add_bands(path, bands);
    return united(std::move(bands));
  }

  Shape buffer(const Shape& shape, double width) const {
    return geos_.own(GEOSBuffer_r(geos_.get(), shape.get(), width, quadrant_steps_));
  }

  Shape united(std::vector<Shape> shapes) const {
    if (shapes.size() == 1) return std::move(shapes.front());
    const Shape all = geos_.collection(GEOS_GEOMETRYCOLLECTION, std::move(shapes));
    return geos_.own(GEOSUnaryUnion_r(geos_.get(), all.get()));
  }

  /// Repairs each part by the even-odd rule, as GEOS would drop a lobe of one that crosses itself.
  Shape valid_area(const PolygonSet& set, size_t polygon) const {
    std::vector<Shape> parts;
    for (uint32_t p = set.polygon_starts[polygon]; p < set.polygon_starts[polygon + 1]; ++p) {
      Shape part = geos_.part(set, p);
      if (GEOSisValid_r(geos_.get(), part.get()) == 1) {
        parts.push_back(std::move(part));
        continue;
      }
      PolygonSet repaired;
      geos_.add_parts(geos_.own(GEOSMakeValid_r(geos_.get(), part.get())).get(), repaired);
      for (uint32_t i = 0; i < repaired.part_count(); ++i) parts.push_back(geos_.part(repaired, i));
    }
    return united(std::move(parts));
  }

 private:
  /// The longest edge at a latitude whose courses in degrees and in metres agree within tolerance.
  double longest_edge(double latitude) const noexcept {
    const double degrees = std::min(std::abs(latitude) * metric_->degrees_per_unit(), 89.9);
    const double bend = 1 + 2 * std::tan(degrees * std::numbers::pi / 180);
    return std::min(std::sqrt(8 * kEarthRadius * tolerance_ / bend), kLocalRadius / 2);
  }

  /// Appends the edge from `a` to `b`, without `a`, in steps of at most `longest`.
  template <class Map>
  static void divide(Point a, Point b, double length, double longest, Map map,
                     std::vector<Point>& out) {
    const auto steps = static_cast<size_t>(std::ceil(length / longest));
    for (size_t i = 1; i < steps; ++i)
      out.push_back(
          map(Box{a, b}.at(static_cast<double>(i) / steps, static_cast<double>(i) / steps)));
    out.push_back(map(b));
  }

  /// Appends the buffer of a short line, computed in a local projection about its middle.
  void add_band(std::span<const Point> line, std::vector<Shape>& bands) const {
    if (line.size() < 2) return;
    const Point centre = line[line.size() / 2];
    std::vector<Point> local;
    for (const Point p : line) {
      const double to_pole = (90 - std::abs(p.y) * metric_->degrees_per_unit()) * 111e3;
      if (to_pole <= std::abs(metres_)) throw Error("it comes within that distance of a pole");
      local.push_back(metric_->to_local(centre, p));
    }
    PolygonSet flat;
    geos_.add_parts(buffer(geos_.line(local), std::abs(metres_)).get(), flat);
    const double farthest =
        std::abs(centre.y) + (kLocalRadius + std::abs(metres_)) / metric_->metres_per_unit();
    const auto back = [&](Point p) { return metric_->from_local(centre, p); };
    PolygonSet band;
    for (size_t part = 0; part < flat.part_count(); ++part) {
      for (uint32_t r = flat.part_starts[part]; r < flat.part_starts[part + 1]; ++r) {
        const auto ring = flat.ring(r);
        for (size_t i = 1; i < ring.size(); ++i) {
          const double length = std::hypot(ring[i].x - ring[i - 1].x, ring[i].y - ring[i - 1].y);
          divide(ring[i - 1], ring[i], length, longest_edge(farthest), back, band.vertices);
        }
        band.end_ring();
      }
      band.end_part();
    }
    if (band.end_polygon()) bands.push_back(valid_area(band, 0));
  }

  /// No one projection is accurate over a whole country. So a path is cut into short lines, and
  /// each is buffered in its own projection.
  void add_bands(std::span<const Point> path, std::vector<Shape>& bands) const {
    std::vector<Point> line{path.front()};
    for (size_t i = 1; i < path.size(); ++i) {
      const Point a = path[i - 1];
      const Point b = path[i];
      if (on_map_border(a, b)) {
        add_band(std::exchange(line, {b}), bands);
        continue;
      }
      std::vector<Point> steps;
      divide(a, b, std::hypot(b.x - a.x, b.y - a.y) * metric_->metres_per_unit(),
             longest_edge(std::max(std::abs(a.y), std::abs(b.y))), std::identity(), steps);
      for (const Point p : steps) {
        line.push_back(p);
        const double reach = std::hypot(p.x - line.front().x, p.y - line.front().y);
        if (reach * metric_->metres_per_unit() > kLocalRadius)
          add_band(std::exchange(line, {p}), bands);
      }
    }
    add_band(line, bands);
  }

  /// The bands along the boundary are added to the area, or subtracted.
  Shape on_ellipsoid(Shape area) const {
    PolygonSet outline;
    geos_.add_parts(area.get(), outline);
    std::vector<Shape> bands;
    for (size_t r = 0; r < outline.ring_count(); ++r) add_bands(outline.ring(r), bands);
    const Shape band = united(std::move(bands));
    return geos_.own(metres_ > 0 ? GEOSUnion_r(geos_.get(), area.get(), band.get())
                                 : GEOSDifference_r(geos_.get(), area.get(), band.get()));
  }

  const Metric* metric_;
  double metres_;
  double tolerance_;
  int quadrant_steps_;
  const Geos& geos_;
};

/// Adds the parts of one polygon to the polygon that `out` is building.
void copy_parts(const PolygonSet& from, size_t polygon, PolygonSet& out) {
  for (uint32_t part = from.polygon_starts[polygon]; part < from.polygon_starts[polygon + 1];
       ++part) {
    for (uint32_t r = from.part_starts[part]; r < from.part_starts[part + 1]; ++r) {
      out.vertices.insert(out.vertices.end(), from.ring(r).begin(), from.ring(r).end());
      out.end_ring();
    }
    out.end_part();
  }
}

/// `each` holds one polygon that is not ended in each set.
PolygonSet joined(std::vector<PolygonSet> each) {
  PolygonSet all;
  for (PolygonSet& one : each) {
    one.end_any_polygon();
    copy_parts(std::exchange(one, {}), 0, all);
    all.end_any_polygon();
  }
  return all;
}

/// The union of some shapes, as one polygon that is not ended.
PolygonSet cover(const Geos& geos, const PolygonSet& polygons, const PathSet& paths,
                 const Metric& metric, std::span<const double> radii,
                 std::span<const int32_t> shapes) {
  const Buffering plain(geos, metric, 0);
  std::vector<Shape> pieces;
  for (const int32_t shape : shapes) {
    pieces.push_back(plain.valid_area(polygons, shape));
    if (paths.empty() || radii.empty() || !(radii[shape] > 0)) continue;
    const Buffering buffering(geos, metric, radii[shape]);
    paths.for_each_path(shape, [&](auto path) { pieces.push_back(buffering.around(path)); });
  }
  PolygonSet all;
  geos.add_parts(plain.united(std::move(pieces)).get(), all);
  return all;
}

}  // namespace

std::vector<double> covered_areas(const PolygonLayer& layer, const Metric& metric,
                                  std::span<const double> radii,
                                  std::span<const std::vector<int32_t>> sets) {
  const PathSet& paths = layer.paths;
  std::vector<double> areas(sets.size());
  parallel_ranges(sets.size(), 1, [&](size_t first, size_t end) {
    const Geos geos;
    for (size_t i = first; i < end; ++i) {
      const int32_t shape = sets[i].front();
      const bool is_disc =
          sets[i].size() == 1 && !paths.empty() && !radii.empty() &&
          layer.polygons.polygon_starts[shape] == layer.polygons.polygon_starts[shape + 1] &&
          paths.path_starts[paths.shape_starts[shape + 1]] -
                  paths.path_starts[paths.shape_starts[shape]] ==
              1;
      if (is_disc) {
        areas[i] = radii[shape] > 0 ? std::numbers::pi * radii[shape] * radii[shape] : 0;
        continue;
      }
      const PolygonSet all = cover(geos, layer.polygons, paths, metric, radii, sets[i]);
      for (size_t part = 0; part < all.part_count(); ++part) {
        for (uint32_t r = all.part_starts[part]; r < all.part_starts[part + 1]; ++r)
          areas[i] += metric.area(all.ring(r)) * (r == all.part_starts[part] ? 1 : -1);
      }
    }
  });
  return areas;
}

PolygonSet dissolved(const PolygonSet& polygons, std::span<const std::vector<int32_t>> sets) {
  std::vector<PolygonSet> each(sets.size());
  parallel_for(sets.size(),
               [&](size_t i) { each[i] = cover(Geos(), polygons, {}, Metric({}), {}, sets[i]); });
  return joined(std::move(each));
}

PolygonSet buffered(const PolygonLayer& layer, const Metric& metric,
                    std::span<const double> metres) {
  std::vector<PolygonSet> each(layer.polygons.size());
  parallel_ranges(each.size(), 1, [&](size_t first, size_t end) {
    const Geos geos;
    for (size_t p = first; p < end; ++p) {
      try {
        metres[p] == 0 ? copy_parts(layer.polygons, p, each[p])
                       : Buffering(geos, metric, metres[p]).add(layer.polygons, p, each[p]);
      } catch (const Error& error) {
        throw Error("{}, feature {}: {} {} fails: {}\n  Leave it out with {}, or use {}.",
                    layer.path, layer.fids[p], layer.flag("buffer"), metres[p], error.what(),
                    layer.flag("where"), layer.flag("nearest"));
      }
    }
  });
  const PolygonSet all = joined(std::move(each));
  const Box bounds = all.bounds();
  const bool spills = metric.geographic() && (bounds.min.x < -180 || bounds.max.x > 180);
  return spills ? repeated(all) : all;
}

}  // namespace pinpoly
