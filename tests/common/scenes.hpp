// Seeded layers, with points placed where an index or a predicate would go wrong.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "index/polygon_index.hpp"

namespace pinpoly::test {

constexpr std::array kBoundaries{Boundary::inside, Boundary::outside, Boundary::unique};

struct Scene {
  std::string name;
  PolygonSet polygons;
  std::vector<int32_t> order;
  std::vector<Point> points;
  Scaling scaling;
  std::vector<IntPoint> integers;
  /// The polygons that contain each point, by the oracle, for each Boundary.
  std::vector<std::array<std::vector<int32_t>, 3>> point_answers;
  std::vector<std::array<std::vector<int32_t>, 3>> integer_answers;
};

/// Each kind of layer at each magnitude, made once.
const std::vector<Scene>& scenes();

/// The published cases under PINPOLY_TEST_DATA, or none if that is not set. They do not define
/// Boundary::unique on an edge, so the oracle supplies those answers.
std::vector<Scene> conformance_scenes();

/// A grid of quadrilaterals that tile a square, with the inner corners moved at random.
PolygonSet tiling(Point corner, double step, size_t side, uint32_t seed);

/// Points on, and one ulp off, the vertices, the edges and the index's cell borders.
std::vector<Point> awkward_points(const PolygonSet& polygons, size_t rounds, uint32_t seed);

/// Locates points with the implementation under test, and returns their ids.
using Locator = std::function<std::vector<int32_t>(const PolygonIndex&, const PointCoding&,
                                                   const void* points, size_t count)>;

/// Checks a locator under each boundary rule, for doubles and for integers. With `keep_overlaps` it
/// also checks the pairs of point and polygon that follow from the ids.
void expect_exact(const Scene& scene, const Locator& locator, IndexOptions options = {});

}  // namespace pinpoly::test
