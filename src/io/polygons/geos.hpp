#pragma once

#include <geos_c.h>

#include <memory>
#include <span>
#include <vector>

#include "geometry/polygon_set.hpp"

namespace pinpoly {

/// Owns a GEOS context, for use by one thread.
class Geos {
 public:
  struct Destroy {
    GEOSContextHandle_t context;
    void operator()(GEOSGeometry* shape) const noexcept { GEOSGeom_destroy_r(context, shape); }
  };
  using Shape = std::unique_ptr<GEOSGeometry, Destroy>;

  Geos();
  Geos(const Geos&) = delete;
  Geos& operator=(const Geos&) = delete;
  ~Geos() { GEOS_finish_r(context_); }

  GEOSContextHandle_t get() const noexcept { return context_; }
  /// Takes ownership of the result of a GEOS call. Throws Error if it is null.
  Shape own(GEOSGeometry* shape) const;

  Shape line(std::span<const Point> points) const;
  /// Rings of fewer than three corners are left out.
  Shape part(const PolygonSet& set, uint32_t part) const;
  Shape collection(int type, std::vector<Shape> members) const;
  /// Adds each areal part of a shape to the polygon that `out` is building.
  void add_parts(const GEOSGeometry* shape, PolygonSet& out) const;

 private:
  GEOSCoordSequence* sequence(std::span<const Point> points) const;

  GEOSContextHandle_t context_ = GEOS_init_r();
  std::string failure_;
};

}  // namespace pinpoly
