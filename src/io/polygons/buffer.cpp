#include "io/polygons/buffer.hpp"

#include <algorithm>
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
  Buffering(const Metric& metric, double metres)
      : metric_(&metric),
        metres_(metres),
        tolerance_(std::max(1e-3, std::abs(metres) * 1e-5)),
        // A chord across the angle a is off by radius * a^2 / 8. GEOS may lengthen a step by half.
        quadrant_steps_(static_cast<int>(
            std::ceil(1.5 * std::numbers::pi / 2 / std::sqrt(8 * tolerance_ / std::abs(metres))))) {
  }

  void add(const PolygonSet& set, size_t polygon, PolygonSet& out) const {
    if (set.polygon_starts[polygon] == set.polygon_starts[polygon + 1]) return;
    Shape area = valid_area(set, polygon);
    area = metric_->geographic() ? on_ellipsoid(std::move(area))
                                 : buffer(area, metres_ / metric_->metres_per_unit());
    geos_.add_parts(area.get(), out);
  }

 private:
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

  /// No one projection is accurate over a whole country. So the boundary is cut into short lines,
  /// each is buffered in its own projection, and those bands are added to the area or subtracted.
  Shape on_ellipsoid(Shape area) const {
    PolygonSet outline;
    geos_.add_parts(area.get(), outline);
    std::vector<Shape> bands;
    for (size_t r = 0; r < outline.ring_count(); ++r) {
      const auto ring = outline.ring(r);
      std::vector<Point> line{ring.front()};
      for (size_t i = 1; i < ring.size(); ++i) {
        const Point a = ring[i - 1];
        const Point b = ring[i];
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
    const Shape band = united(std::move(bands));
    return geos_.own(metres_ > 0 ? GEOSUnion_r(geos_.get(), area.get(), band.get())
                                 : GEOSDifference_r(geos_.get(), area.get(), band.get()));
  }

  const Metric* metric_;
  double metres_;
  double tolerance_;
  int quadrant_steps_;
  Geos geos_;
};

}  // namespace

PolygonSet buffered(const PolygonLayer& layer, const Metric& metric, double metres) {
  std::vector<PolygonSet> each(layer.polygons.size());
  parallel_ranges(each.size(), 1, [&](size_t first, size_t end) {
    const Buffering buffering(metric, metres);
    for (size_t p = first; p < end; ++p) {
      try {
        buffering.add(layer.polygons, p, each[p]);
      } catch (const Error& error) {
        throw Error(
            "{}, feature {}: --buffer {} fails: {}\n  Leave it out with --where, or use --nearest.",
            layer.path, layer.fids[p], metres, error.what());
      }
    }
  });
  PolygonSet all;
  for (PolygonSet& one : each) {
    for (size_t part = 0; part < one.part_count(); ++part) {
      for (uint32_t r = one.part_starts[part]; r < one.part_starts[part + 1]; ++r) {
        all.vertices.insert(all.vertices.end(), one.ring(r).begin(), one.ring(r).end());
        all.end_ring();
      }
      all.end_part();
    }
    all.end_any_polygon();
    one = {};
  }
  const Box bounds = all.bounds();
  const bool spills = metric.geographic() && (bounds.min.x < -180 || bounds.max.x > 180);
  return spills ? repeated(all) : all;
}

}  // namespace pinpoly
