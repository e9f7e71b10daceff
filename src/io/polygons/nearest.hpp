#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "geometry/polygon_set.hpp"
#include "io/crs/metric.hpp"

namespace pinpoly {

/// Finds the polygon whose boundary is closest to a point, in metres.
///
/// A bounding-volume tree over the edges in 3D Cartesian coordinates, so the poles and the
/// antimeridian need no special case. Immutable once built, and thread-safe.
class NearestIndex {
 public:
  struct Found {
    int32_t polygon;
    double metres;
  };

  /// `order` settles ties, as for PolygonIndex. Nothing farther than `reach` is found.
  NearestIndex(const PolygonSet& polygons, std::span<const int32_t> order, Metric metric,
               double reach);

  /// Considers only the polygons that `admits` accepts, if it is set.
  std::optional<Found> find(Point p, const std::function<bool(int32_t)>& admits) const;

 private:
  struct Edge {
    Point a;
    Point b;
    int32_t polygon;
    int32_t rank;
  };
  struct Bounds {
    Vector3 min;
    Vector3 max;
  };
  struct Search;

  void add_edges(Point a, Point b, int32_t polygon, int32_t rank);
  Bounds build(size_t node, size_t first, size_t end, std::span<std::pair<Bounds, Edge>> boxed);
  void descend(size_t node, size_t first, size_t end, Search& search) const;
  double distance(const Edge& edge, const Search& search) const;

  Metric metric_;
  double reach_;
  std::vector<Edge> edges_;
  std::vector<Bounds> nodes_;  ///< The children of node i are 2i and 2i + 1, and halve its edges.
};

}  // namespace pinpoly
