#include "geometry/predicates.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "common/oracle.hpp"
#include "geometry/polygon_set.hpp"

namespace pinpoly::test {
namespace {

TEST(SideOfLine, EqualsRationalsNearTheLineAtEveryMagnitude) {
  std::mt19937_64 random(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  int on_line = 0;
  for (int round = 0; round < 40'000; ++round) {
    const int exponent = round % 4 == 0 ? static_cast<int>(random() % 2070) - 1070 : 0;
    const double shift = round % 3 == 0 ? 5e6 : 0;
    const auto number = [&] {
      return std::ldexp(shift + (round % 2 == 0 ? std::round(unit(random) * 9) : unit(random)),
                        exponent);
    };
    const Point a{number(), number()};
    const Point b{number(), number()};
    const double t = static_cast<double>(random() % 9) / 4 - 0.5;
    Point p{a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)};
    if (random() % 2 == 0) p.y = std::nextafter(p.y, unit(random) * Box::kFar);
    const int expected = rational_side(a, b, p);
    on_line += expected == 0 ? 1 : 0;
    ASSERT_EQ(side_of_line(a, b, p), expected) << "round " << round;
    ASSERT_EQ(side_of_line(b, a, p), -expected) << "round " << round;
  }
  EXPECT_GT(on_line, 5000);
}

TEST(SideOfLine, EqualsRationalsForAnyFiniteBits) {
  std::mt19937_64 random(2);
  const auto number = [&] {
    const auto value = std::bit_cast<double>(random());
    return std::isfinite(value) && random() % 8 != 0 ? value : 0;
  };
  for (int round = 0; round < 20'000; ++round) {
    const Point a{number(), number()};
    const Point b{number(), number()};
    const Point p{round % 2 == 0 ? a.x : number(), number()};
    ASSERT_EQ(side_of_line(a, b, p), rational_side(a, b, p)) << "round " << round;
    ASSERT_EQ(detail::exact_side(a, b, p), rational_side(a, b, p)) << "round " << round;
  }
}

TEST(PathCrosses, IsFalseForAnEdgeThatMissesThePathsRectangle) {
  std::mt19937 random(3);
  const auto point = [&] {
    return Point{static_cast<double>(random() % 9), static_cast<double>(random() % 9)};
  };
  int tested = 0;
  for (int round = 0; round < 100'000; ++round) {
    const std::array p{point(), point(), point(), point()};
    Box edge;
    Box path;
    for (size_t i = 0; i < 4; ++i) (i < 2 ? edge : path).add(p[i]);
    int sides = 0;
    for (const Point corner : {path.at(0, 0), path.at(0, 1), path.at(1, 0), path.at(1, 1)})
      sides += rational_side(p[0], p[1], corner);
    if (edge.meets(path) && std::abs(sides) != 4) continue;
    ++tested;
    ASSERT_FALSE(path_crosses(p[0], p[1], p[2], p[3])) << "round " << round;
  }
  EXPECT_GT(tested, 10'000);
}

TEST(AxisScale, RoundsTwice) {
  const AxisScale axis{0.01, 500'000};
  int fused_differs = 0;
  for (int32_t value = -60'000'000; value < -59'999'000; ++value) {
    const volatile double product = value * 0.01;
    ASSERT_EQ(axis(value), product + 500'000);
    fused_differs += std::fma(value, 0.01, 500'000) != axis(value) ? 1 : 0;
  }
  EXPECT_GT(fused_differs, 0);
}

TEST(Precedence, GoesByFidAndByAreaLessHoles) {
  PolygonSet set;
  const auto square = [&](double side) {
    set.vertices.insert(set.vertices.end(), {{0, 0}, {side, 0}, {side, side}, {0, side}});
    set.end_ring();
  };
  for (const double side : {4, 10, 4}) {
    square(side);
    if (side == 10) square(9.5);  // Leaves 9.75.
    set.end_part();
    set.end_polygon();
  }
  const std::vector<int64_t> fids{7, 9, 2};
  EXPECT_EQ(precedence(set, fids, Overlap::first), (std::vector{2, 0, 1}));
  EXPECT_EQ(precedence(set, fids, Overlap::last), (std::vector{1, 0, 2}));
  EXPECT_EQ(precedence(set, fids, Overlap::smallest), (std::vector{1, 2, 0}));
}

}  // namespace
}  // namespace pinpoly::test
