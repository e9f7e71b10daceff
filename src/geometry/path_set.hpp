#pragma once

#include <span>
#include <vector>

#include "geometry/point.hpp"

namespace pinpoly {

/// The lines and points of some shapes, as flat arrays. A point is a path of one vertex. Each
/// `starts` array ends with the size of the array that it points into.
struct PathSet {
  std::vector<Point> vertices;
  std::vector<uint32_t> path_starts{0};   ///< Into `vertices`.
  std::vector<uint32_t> shape_starts{0};  ///< Into `path_starts`.

  bool empty() const noexcept { return vertices.empty(); }
  uint32_t path_count() const noexcept { return static_cast<uint32_t>(path_starts.size() - 1); }
  std::span<const Point> path(size_t p) const noexcept {
    return {vertices.data() + path_starts[p], vertices.data() + path_starts[p + 1]};
  }
  /// Calls `visit` with each path of a shape.
  template <class Visit>
  void for_each_path(size_t shape, Visit visit) const {
    for (uint32_t p = shape_starts[shape]; p < shape_starts[shape + 1]; ++p) visit(path(p));
  }
  bool has(size_t shape) const noexcept { return shape_starts[shape] < shape_starts[shape + 1]; }

  /// Makes a path of the vertices added since the last one, if there are any.
  void end_path() {
    if (vertices.size() > path_starts.back())
      path_starts.push_back(static_cast<uint32_t>(vertices.size()));
  }
  void end_shape() { shape_starts.push_back(path_count()); }
  /// Removes the paths that are in no shape yet.
  void clear_open() {
    path_starts.resize(shape_starts.back() + 1);
    vertices.resize(path_starts.back());
  }
};

}  // namespace pinpoly
