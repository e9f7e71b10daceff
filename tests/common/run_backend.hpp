#pragma once

#include <algorithm>
#include <cstring>
#include <vector>

#include "backend/backend.hpp"

namespace pinpoly::test {

/// Locates an array of points. It starts all of the ring's slots, and then finishes them.
inline std::vector<int32_t> run_backend(Backend& backend, const Ring& ring, const void* points,
                                        size_t count) {
  const size_t size = bytes_per_point(ring.coding);
  std::vector<int32_t> ids;
  int64_t chunk = 0;
  while (ids.size() < count) {
    std::vector<Work> started;
    for (size_t next = ids.size(); next < count && started.size() < ring.slots;) {
      const Work work{started.size(), std::min(ring.capacity, count - next), chunk++, ring.coding};
      std::memcpy(backend.slot(work.slot).points, static_cast<const uint8_t*>(points) + next * size,
                  work.count * size);
      backend.start(started.emplace_back(work));
      next += work.count;
    }
    for (const Work& work : started) {
      backend.finish(work);
      const int32_t* found = backend.slot(work.slot).ids;
      ids.insert(ids.end(), found, found + work.count);
    }
  }
  return ids;
}

}  // namespace pinpoly::test
