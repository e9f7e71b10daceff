
#include <algorithm>
#include <mutex>

#include "io/polygons/geos.hpp"
#include "io/polygons/layer.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

/// Why the polygon is invalid, or empty if it is valid.
std::string fault_of(const Geos& geos, const PolygonSet& set, size_t polygon) {
  const uint32_t first = set.polygon_starts[polygon];
  const uint32_t end = set.polygon_starts[polygon + 1];
  if (first == end) return "";
  for (uint32_t r = set.part_starts[first]; r < set.part_starts[end]; ++r) {
    if (set.ring(r).size() < 4) return "a ring has fewer than 3 corners";
  }
  std::vector<Geos::Shape> parts;
  for (uint32_t p = first; p < end; ++p) parts.push_back(geos.part(set, p));
  const Geos::Shape whole = parts.size() == 1
                                ? std::move(parts.front())
                                : geos.collection(GEOS_MULTIPOLYGON, std::move(parts));
  char* reason = nullptr;
  GEOSisValidDetail_r(geos.get(), whole.get(), 0, &reason, nullptr);
  const std::string text = reason != nullptr ? lower_case(reason) : "";
  GEOSFree_r(geos.get(), reason);
  return text;
}

}  // namespace

void check_validity(const PolygonLayer& layer, Warnings& warnings) {
  std::vector<std::pair<int64_t, std::string>> faults;
  std::mutex mutex;
  parallel_ranges(layer.polygons.size(), 1, [&](size_t first, size_t end) {
    const Geos geos;
    for (size_t p = first; p < end; ++p) {
      std::string fault = fault_of(geos, layer.polygons, p);
      if (fault.empty()) continue;
      const std::scoped_lock lock(mutex);
      faults.emplace_back(layer.fids[p], std::move(fault));
    }
  });
  if (faults.empty()) return;
  std::ranges::sort(faults);
  std::vector<std::string> names;
  names.reserve(faults.size());
  for (const auto& [fid, fault] : faults) names.push_back(fmt::format("{} ({})", fid, fault));
  warnings.add(
      "{}: {}: FID {}\n  Invalid polygons are used as they are, by the even-odd rule. `ogr2ogr "
      "-makevalid` repairs them.",
      layer.path, counted(names.size(), "invalid polygon"), listed(names, 5));
}

}  // namespace pinpoly
