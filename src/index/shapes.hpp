// Gives a point its shapes in one layer: the polygons around it, the lines and points whose reach
// it is in, or else the nearest. Host and device.
#pragma once

#include "index/locate.hpp"
#include "index/segments.hpp"

namespace pinpoly {

/// Calls `visit` with the point's polygons, in order of precedence, until it returns false.
/// `answer` is that of `locate`, and `position()` is called only if it is kSeveralPolygons.
template <class Position, class Visit>
PINPOLY_HOST_DEVICE void for_each_polygon(const IndexView& index, int32_t answer, Position position,
                                          Visit visit) {
  if (answer >= 0) visit(answer);
  if (answer != kSeveralPolygons) return;
  const Point p = position();
  Site site{};
  DoubleReader::site(index.lattice, p, site);
  visit_containing(index, finest_cell(index, site), site, p, visit);
}

/// Pointers to a layer, in host or in device memory. It owns nothing.
struct ShapesView {
  IndexView polygons;
  SegmentsView buffered;  ///< The lines and points that have a radius.
  SegmentsView nearest;   ///< All segments, under `--nearest`.
  /// For each shape, its place in the order of precedence. Null without any segments.
  const int32_t* ranks = nullptr;
  /// For each shape, a number. A point gets only the first shape of each number. May be null.
  const int32_t* groups = nullptr;
  double metres_per_unit = 1;
  bool every = false;  ///< A point gets every shape that holds it, and not only the first.

  PINPOLY_HOST_DEVICE bool has_segments() const noexcept { return ranks != nullptr; }
};

/// One point in one layer. `admits(shape, metres)` says whether a shape may have the point.
template <class Ruler, class Admits>
struct ShapeSearch {
  struct Result {
    int32_t shape = kNoPolygon;  ///< It is kSeveralPolygons only if the layer gives `every` shape.
    double metres = 0;
  };

  const ShapesView& layer;
  int32_t answer;  ///< That of `locate`.
  Point position;  ///< In the CRS of the polygons' index.
  Ruler ruler;     ///< From the position in the layer's own CRS.
  Admits admits;

  PINPOLY_HOST_DEVICE Result best() const {
    Result found;
    for_each_holder([&](int32_t shape) {
      const bool first = found.shape == kNoPolygon;
      if (shape == found.shape || found.shape == kSeveralPolygons ||
          (!first && !layer.every && !precedes(shape, found.shape)))
        return false;
      if (!admits(shape, 0.0)) return true;
      found.shape = first || !layer.every ? shape : kSeveralPolygons;
      return first && layer.every;
    });
    if (found.shape != kNoPolygon) return found;
    double limit = layer.nearest.reach;
    layer.nearest.search(ruler, limit, [&](int32_t shape, double beyond) {
      const double metres = std::fmax(beyond, 0.0);
      if ((metres < limit || found.shape == kNoPolygon || precedes(shape, found.shape)) &&
          admits(shape, metres))
        found = {shape, limit = metres};
    });
    return found;
  }

  /// Adds every shape that holds the point to a list like a std::vector, once and in no order.
  template <class List>
  PINPOLY_HOST_DEVICE void list(List& shapes) const {
    for_each_holder([&](int32_t shape) {
      const bool may_repeat = layer.groups != nullptr || layer.buffered.run_count > 0;
      for (size_t i = 0; may_repeat && i < shapes.size(); ++i) {
        if (layer.groups != nullptr ? layer.groups[shapes[i]] != layer.groups[shape]
                                    : shapes[i] != shape)
          continue;
        if (layer.has_segments() && precedes(shape, shapes[i]) && admits(shape, 0.0))
          shapes[i] = shape;
        return true;
      }
      if (admits(shape, 0.0)) shapes.push_back(shape);
      return true;
    });
  }

 private:
  PINPOLY_HOST_DEVICE bool precedes(int32_t a, int32_t b) const noexcept {
    return layer.ranks[a] < layer.ranks[b];
  }

  /// Polygons come in order, until `visit` returns false. Then the other shapes come, in any order
  /// and any number of times.
  template <class Visit>
  PINPOLY_HOST_DEVICE void for_each_holder(Visit visit) const {
    for_each_polygon(layer.polygons, answer, [&] { return position; }, visit);
    const double limit = 0;
    layer.buffered.search(ruler, limit, [&](int32_t shape, double beyond) {
      if (beyond < 0 || layer.polygons.boundary != Boundary::outside) visit(shape);
    });
  }
};

}  // namespace pinpoly
