#include "io/polygons/geos.hpp"

#include <new>

#include "support/error.hpp"

namespace pinpoly {

Geos::Geos() {
  if (context_ == nullptr) throw std::bad_alloc();
  GEOSContext_setErrorMessageHandler_r(
      context_, [](const char* text, void* own) { *static_cast<std::string*>(own) = text; },
      &failure_);
}

Geos::Shape Geos::own(GEOSGeometry* shape) const {
  if (shape == nullptr) throw Error("GEOS reports: {}", failure_);
  return {shape, {context_}};
}

GEOSCoordSequence* Geos::sequence(std::span<const Point> points) const {
  auto* made = GEOSCoordSeq_copyFromBuffer_r(context_, &points.front().x,
                                             static_cast<unsigned>(points.size()), 0, 0);
  if (made == nullptr) throw std::bad_alloc();
  return made;
}

Geos::Shape Geos::line(std::span<const Point> points) const {
  return own(GEOSGeom_createLineString_r(context_, sequence(points)));
}

// A GEOS geometry takes ownership of the sequences and geometries that it is built from.

Geos::Shape Geos::part(const PolygonSet& set, uint32_t part) const {
  std::vector<GEOSGeometry*> rings;
  for (uint32_t r = set.part_starts[part]; r < set.part_starts[part + 1]; ++r) {
    if (set.ring(r).size() >= 4)
      rings.push_back(own(GEOSGeom_createLinearRing_r(context_, sequence(set.ring(r)))).release());
  }
  if (rings.empty()) return own(GEOSGeom_createEmptyPolygon_r(context_));
  return own(GEOSGeom_createPolygon_r(context_, rings.front(), rings.data() + 1,
                                      static_cast<unsigned>(rings.size() - 1)));
}

Geos::Shape Geos::collection(int type, std::vector<Shape> members) const {
  std::vector<GEOSGeometry*> taken;
  taken.reserve(members.size());
  for (Shape& member : members) taken.push_back(member.release());
  return own(GEOSGeom_createCollection_r(context_, type, taken.data(),
                                         static_cast<unsigned>(taken.size())));
}

void Geos::add_parts(const GEOSGeometry* shape, PolygonSet& out) const {
  const int type = GEOSGeomTypeId_r(context_, shape);
  if (type == GEOS_MULTIPOLYGON || type == GEOS_GEOMETRYCOLLECTION) {
    for (int i = 0; i < GEOSGetNumGeometries_r(context_, shape); ++i)
      add_parts(GEOSGetGeometryN_r(context_, shape, i), out);
  }
  if (type != GEOS_POLYGON || GEOSisEmpty_r(context_, shape) != 0) return;
  for (int i = -1; i < GEOSGetNumInteriorRings_r(context_, shape); ++i) {
    const GEOSGeometry* ring =
        i < 0 ? GEOSGetExteriorRing_r(context_, shape) : GEOSGetInteriorRingN_r(context_, shape, i);
    const size_t first = out.vertices.size();
    out.vertices.resize(first + GEOSGeomGetNumPoints_r(context_, ring));
    GEOSCoordSeq_copyToBuffer_r(context_, GEOSGeom_getCoordSeq_r(context_, ring),
                                &out.vertices[first].x, 0, 0);
    out.end_ring();
  }
  out.end_part();
}

}  // namespace pinpoly
