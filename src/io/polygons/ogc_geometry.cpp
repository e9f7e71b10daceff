#include "io/polygons/ogc_geometry.hpp"

#include <ogr_geometry.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numbers>

namespace pinpoly {
namespace {

void add_vertices(const OGRSimpleCurve& line, PolygonSet& out) {
  if (line.IsEmpty()) return;
  const size_t first = out.vertices.size();
  out.vertices.resize(first + line.getNumPoints());
  line.getPoints(&out.vertices[first].x, sizeof(Point), &out.vertices[first].y, sizeof(Point));
}

/// Each arc gets the step that its own radius needs, so two polygons that share it agree on it.
void add_arcs(const OGRCircularString& arcs, double tolerance, PolygonSet& out) {
  for (int i = 0; i + 2 < arcs.getNumPoints(); i += 2) {
    std::array<Point, 3> p{};
    for (int k = 0; k < 3; ++k) p[k] = {arcs.getX(i + k), arcs.getY(i + k)};
    double radius = 0;
    Point centre{};
    std::array<double, 3> angles{};
    if (OGRGeometryFactory::GetCurveParameters(p[0].x, p[0].y, p[1].x, p[1].y, p[2].x, p[2].y,
                                               radius, centre.x, centre.y, angles[0], angles[1],
                                               angles[2]) == 0) {
      out.vertices.insert(out.vertices.end(), p.begin(), p.end());  // The points are collinear.
      continue;
    }
    // A chord across the angle a is off by radius * a^2 / 8. GDAL may lengthen a step by half.
    const double step = std::sqrt(8 * tolerance / radius) / 1.5 * 180 / std::numbers::pi;
    const std::unique_ptr<OGRLineString> line(
        OGRGeometryFactory::curveToLineString(p[0].x, p[0].y, 0, p[1].x, p[1].y, 0, p[2].x, p[2].y,
                                              0, FALSE, std::clamp(step, 1e-4, 4.0)));
    add_vertices(*line, out);
  }
}

void add_curve(const OGRCurve& curve, double tolerance, PolygonSet& out) {
  const OGRwkbGeometryType type = wkbFlatten(curve.getGeometryType());
  if (type == wkbCompoundCurve) {
    for (const OGRCurve* piece : *curve.toCompoundCurve()) add_curve(*piece, tolerance, out);
  } else if (type == wkbCircularString) {
    add_arcs(*curve.toCircularString(), tolerance, out);
  } else {
    add_vertices(*curve.toSimpleCurve(), out);
  }
}

}  // namespace

void add_parts(const OGRGeometry& geometry, Flattening how, PolygonSet& out) {
  const auto is_a = [type = wkbFlatten(geometry.getGeometryType())](OGRwkbGeometryType base) {
    return OGR_GT_IsSubClassOf(type, base) != 0;
  };
  const auto add_if_closed = [&](const OGRCurve& line) {
    OGRPoint start;
    OGRPoint end;
    if (line.IsEmpty()) return;
    line.StartPoint(&start);
    line.EndPoint(&end);
    if (start.getX() != end.getX() || start.getY() != end.getY()) return;
    add_curve(line, how.tolerance, out);
    out.end_ring();
  };
  if (how.closed_lines && OGR_GT_IsCurve(geometry.getGeometryType()) != 0) {
    add_if_closed(*geometry.toCurve());
    out.end_part();
  } else if (how.closed_lines && (is_a(wkbMultiCurve) || is_a(wkbMultiLineString))) {
    // The lines make one part, so one within another is a hole.
    for (const OGRCurve* line : *geometry.toMultiCurve()) add_if_closed(*line);
    out.end_part();
  } else if (is_a(wkbCurvePolygon) || is_a(wkbPolygon)) {
    for (const OGRCurve* ring : *geometry.toCurvePolygon()) {
      add_curve(*ring, how.tolerance, out);
      out.end_ring();
    }
    out.end_part();
  } else if (is_a(wkbGeometryCollection)) {
    for (const OGRGeometry* part : *geometry.toGeometryCollection()) add_parts(*part, how, out);
  } else if (is_a(wkbPolyhedralSurface)) {
    for (const OGRGeometry* face : *geometry.toPolyhedralSurface()) add_parts(*face, how, out);
  }
}

Bytes polygon_wkb(const PolygonSet& polygons, size_t polygon, bool multi) {
  constexpr uint32_t kPolygon = 3;
  constexpr uint32_t kMultiPolygon = 6;
  Bytes out;
  const auto head = [&](uint32_t type, uint32_t members) {
    out.push_back(1);  // Little-endian.
    append(out, type);
    append(out, members);
  };
  const uint32_t first = polygons.polygon_starts[polygon];
  const uint32_t end = polygons.polygon_starts[polygon + 1];
  if (multi || end - first != 1) head(kMultiPolygon, end - first);
  for (uint32_t part = first; part < end; ++part) {
    head(kPolygon, polygons.part_starts[part + 1] - polygons.part_starts[part]);
    for (uint32_t r = polygons.part_starts[part]; r < polygons.part_starts[part + 1]; ++r) {
      append(out, static_cast<uint32_t>(polygons.ring(r).size()));
      for (const Point p : polygons.ring(r)) append(out, p);
    }
  }
  return out;
}

}  // namespace pinpoly
