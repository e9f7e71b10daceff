#include <geos_c.h>
#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/concurrent_vector.h>
#include <oneapi/tbb/parallel_for.h>

#include <algorithm>
#include <new>

#include "io/polygons/layer.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

/// One thread's way into GEOS.
class Geos {
 public:
  explicit Geos(const PolygonSet& polygons) : polygons_(&polygons) {
    if (context_ == nullptr) throw std::bad_alloc();
  }
  Geos(const Geos&) = delete;
  Geos& operator=(const Geos&) = delete;
  ~Geos() { GEOS_finish_r(context_); }

  /// Why the polygon is invalid, or nothing.
  std::string fault(size_t polygon) const {
    const PolygonSet& set = *polygons_;
    const uint32_t first = set.polygon_starts[polygon];
    const uint32_t end = set.polygon_starts[polygon + 1];
    for (uint32_t r = set.part_starts[first]; r < set.part_starts[end]; ++r) {
      if (set.ring(r).size() < 4) return "a ring has fewer than 3 corners";
    }
    std::vector<GEOSGeometry*> parts;
    for (uint32_t p = first; p < end; ++p) parts.push_back(part(p));
    GEOSGeometry* whole = parts.size() == 1
                              ? parts.front()
                              : made(GEOSGeom_createCollection_r(context_, GEOS_MULTIPOLYGON,
                                                                 parts.data(), end - first));
    char* reason = nullptr;
    GEOSisValidDetail_r(context_, whole, 0, &reason, nullptr);
    const std::string text = reason != nullptr ? lower_case(reason) : "";
    GEOSFree_r(context_, reason);
    GEOSGeom_destroy_r(context_, whole);
    return text;
  }

 private:
  template <class T>
  static T* made(T* object) {
    if (object == nullptr) throw std::bad_alloc();
    return object;
  }

  /// Each GEOS object takes over those that it is made from.
  GEOSGeometry* part(uint32_t p) const {
    std::vector<GEOSGeometry*> rings;
    for (uint32_t r = polygons_->part_starts[p]; r < polygons_->part_starts[p + 1]; ++r) {
      const auto ring = polygons_->ring(r);
      auto* points = made(GEOSCoordSeq_copyFromBuffer_r(context_, &ring.front().x,
                                                        static_cast<unsigned>(ring.size()), 0, 0));
      rings.push_back(made(GEOSGeom_createLinearRing_r(context_, points)));
    }
    return made(GEOSGeom_createPolygon_r(context_, rings.front(), rings.data() + 1,
                                         static_cast<unsigned>(rings.size() - 1)));
  }

  const PolygonSet* polygons_;
  GEOSContextHandle_t context_ = GEOS_init_r();
};

}  // namespace

void check_validity(const PolygonLayer& layer, Warnings& warnings) {
  tbb::concurrent_vector<std::pair<int64_t, std::string>> faults;
  tbb::parallel_for(tbb::blocked_range<size_t>(0, layer.polygons.size()), [&](const auto& range) {
    const Geos geos(layer.polygons);
    for (size_t p = range.begin(); p < range.end(); ++p) {
      std::string fault = geos.fault(p);
      if (!fault.empty()) faults.emplace_back(layer.fids[p], std::move(fault));
    }
  });
  if (faults.empty()) return;
  std::ranges::sort(faults);
  std::vector<std::string> names;
  for (const auto& [fid, fault] : faults) names.push_back(fmt::format("{} ({})", fid, fault));
  warnings.add(
      "{}: {}: FID {}\n  Invalid polygons are used as they are, by the even-odd rule. `ogr2ogr "
      "-makevalid` repairs them.",
      layer.path, counted(names.size(), "invalid polygon"), listed(names, 5));
}

}  // namespace pinpoly
