#include "io/polygons/wkb.hpp"

namespace pinpoly {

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
