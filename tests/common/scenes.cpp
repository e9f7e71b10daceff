#include "common/scenes.hpp"

#include <fmt/format.h>
#include <ogr_geometry.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <numeric>
#include <random>

#include "common/oracle.hpp"
#include "index/shapes.hpp"
#include "io/csv/dialect.hpp"
#include "io/polygons/ogc_geometry.hpp"

namespace pinpoly::test {
namespace {

/// Draws on a grid of `step`, so that many edges meet, overlap and pass through other vertices.
class Pen {
 public:
  Pen(Point corner, double step, uint32_t seed) : corner_(corner), step_(step), random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % limit); }
  void to(double column, double row) {
    set.vertices.push_back({column * step_ + corner_.x, row * step_ + corner_.y});
  }
  void scribble(int x, int y, int size, int corners) {
    for (int i = 0; i < corners; ++i) {
      const int column = x + below(size);
      to(column, y + below(size));
    }
    set.end_ring();
  }
  void box(int x, int y, int width, int height) {
    to(x, y);
    to(x + width, y);
    to(x + width, y + height);
    to(x, y + height);
    set.end_ring();
  }
  void lift() {
    set.end_ring();
    set.end_part();
    set.end_polygon();
  }

  PolygonSet set;

 private:
  Point corner_;
  double step_;
  std::mt19937 random_;
};

/// Self-crossing rings, holes anywhere, overlapping parts, and rings without area.
void draw_tangle(Pen& pen) {
  for (int polygon = 0; polygon < 25; ++polygon) {
    for (int part = pen.below(3); part >= 0; --part) {
      const int x = pen.below(64);
      const int y = pen.below(64);
      for (int ring = pen.below(3); ring >= 0; --ring) pen.scribble(x, y, 16, 1 + pen.below(9));
      pen.set.end_part();
    }
    pen.lift();
  }
}

/// With a step that is a power of two, these edges lie on the cells' borders.
void draw_boxes(Pen& pen) {
  for (int polygon = 0; polygon < 60; ++polygon) {
    const std::array at{pen.below(64), pen.below(64), 1 + pen.below(16), 1 + pen.below(16)};
    pen.box(at[0], at[1], at[2], at[3]);
    pen.lift();
  }
}

/// The town takes up a few thousand lattice units, so its leaves are the smallest kind.
void draw_town_and_island(Pen& pen) {
  for (int polygon = 0; polygon < 80; ++polygon) {
    const int x = pen.below(64);
    pen.scribble(x, pen.below(64), 6, 5);
    pen.lift();
  }
  pen.scribble(20'000'000, 9'000'000, 1000, 6);
  pen.lift();
}

/// Long slivers that all meet in one vertex.
void draw_fan(Pen& pen) {
  for (int polygon = 0; polygon < 60; ++polygon) {
    pen.to(0, 0);
    pen.to(1000, 700 + 2 * polygon);
    pen.to(1000, 701 + 2 * polygon + pen.below(2));
    pen.lift();
  }
}

/// One ring so dense that every probe of a coarse leaf is too near a rounded edge.
void draw_comb(Pen& pen) {
  for (int tooth = 0; tooth < 1500; ++tooth)
    pen.to(tooth, tooth % 2 == 0 ? 0 : 1500 + pen.below(3));
  pen.lift();
  pen.box(3'000'000, 3'000'000, 5, 5);
  pen.lift();
}

void add_answers(Scene& scene) {
  for (const Point p : scene.points)
    scene.point_answers.push_back(rational_containing(scene.polygons, scene.order, p));
  for (const IntPoint p : scene.integers) {
    scene.integer_answers.push_back(
        rational_containing(scene.polygons, scene.order, scene.scaling(p)));
  }
}

Scene make_scene(std::string name, PolygonSet polygons, Scaling scaling, uint32_t seed) {
  Scene scene{.name = std::move(name), .polygons = std::move(polygons), .scaling = scaling};
  scene.order.resize(scene.polygons.size());
  std::iota(scene.order.begin(), scene.order.end(), 0);
  std::shuffle(scene.order.begin(), scene.order.end(), std::mt19937(seed));
  scene.points = awkward_points(scene.polygons, 70, seed);
  const auto nearest = [](double value, AxisScale axis, int off) {
    return static_cast<int32_t>(std::clamp<double>(
        std::round((value - axis.offset) / axis.scale) + off, INT32_MIN, INT32_MAX));
  };
  for (size_t i = 0; i < scene.points.size(); i += 2) {
    const Point p = scene.points[i];
    if (std::isnan(p.x + p.y)) continue;
    scene.integers.push_back({nearest(p.x, scaling.x, static_cast<int>(i % 3) - 1),
                              nearest(p.y, scaling.y, static_cast<int>(i / 3 % 3) - 1)});
  }
  add_answers(scene);
  return scene;
}

std::vector<Scene> make_scenes() {
  struct Place {
    const char* name;
    Point corner;
    double step;
    Scaling scaling;
  };
  const std::array<Place, 6> places{{
      {"around zero", {-8, -8}, 0.25, {{0.125, 0}, {0.125, 0}}},
      {"in UTM", {500'000, 5'700'000}, 0.01, {{0.01, 500'000}, {0.01, 5'700'000}}},
      {"in UTM metres", {683'000, 9'900'000}, 1, {{0.01, 0}, {0.001, 9'000'000}}},
      {"in degrees", {-74.0000001, 40.7}, 1e-6, {{1e-7, 0}, {-1e-7, 0}}},
      {"at a few ulps", {4e6, -4e6}, 0x1p-29, {{0x1p-31, 4e6}, {0x1p-31, -4e6}}},
      {"beyond squaring", {1e200, 0}, 1e195, {{1e194, 1e200}, {1e194, 0}}},
  }};
  const std::array<std::pair<const char*, void (*)(Pen&)>, 5> drawings{
      {{"tangle", draw_tangle},
       {"boxes", draw_boxes},
       {"town", draw_town_and_island},
       {"fan", draw_fan},
       {"comb", draw_comb}}};
  std::vector<Scene> all;
  uint32_t seed = 0;
  for (const Place& place : places) {
    for (const auto& [name, draw] : drawings) {
      Pen pen(place.corner, place.step, ++seed);
      draw(pen);
      all.push_back(
          make_scene(fmt::format("{} {}", name, place.name), pen.set, place.scaling, seed));
    }
    all.push_back(make_scene(fmt::format("tiling {}", place.name),
                             tiling(place.corner, place.step, 10, seed), place.scaling, seed));
  }
  return all;
}

}  // namespace

PolygonSet tiling(Point corner, double step, size_t side, uint32_t seed) {
  Pen pen(corner, step, seed);
  std::vector<Point> nodes;
  for (size_t row = 0; row <= side; ++row) {
    for (size_t column = 0; column <= side; ++column) {
      const auto place = [&](size_t i) {
        return 8.0 * static_cast<double>(i) + (i % side == 0 ? 0 : pen.below(4) - 2);
      };
      nodes.push_back({place(column), place(row)});
    }
  }
  for (size_t cell = 0; cell < side * side; ++cell) {
    const size_t first = cell / side * (side + 1) + cell % side;
    std::array corners{first, first + 1, first + side + 2, first + side + 1};
    if (pen.below(2) == 0) std::ranges::reverse(corners);
    for (const size_t node : corners) pen.to(nodes[node].x, nodes[node].y);
    pen.lift();
  }
  return pen.set;
}

std::vector<Point> awkward_points(const PolygonSet& polygons, size_t rounds, uint32_t seed) {
  constexpr double kFar = Box::kFar;
  std::vector<Point> points{
      {std::nan(""), 0}, {0, std::nan("")}, {kFar, kFar}, {-kFar, 0}, {1e308, -1e308}};
  const auto around = [&](Point p) {
    for (const double x : {std::nextafter(p.x, -kFar), p.x, std::nextafter(p.x, kFar)}) {
      for (const double y : {std::nextafter(p.y, -kFar), p.y, std::nextafter(p.y, kFar)})
        points.push_back({x, y});
    }
  };
  const Box bounds = polygons.bounds();
  const Lattice lattice = Lattice::covering(bounds);
  around(bounds.min);
  around(bounds.max);
  std::mt19937 random(seed);
  std::uniform_real_distribution<double> unit;
  for (size_t round = 0; round < rounds; ++round) {
    const auto ring = polygons.ring(random() % polygons.ring_count());
    const size_t i = random() % (ring.size() - 1);
    const Point a = ring[i];
    const Point b = ring[i + 1];
    const auto along = [&](double t) {
      return Point{a.x + t * (b.x - a.x), a.y + t * (b.y - a.y)};
    };
    around(a);
    around(along(static_cast<double>(random() % 8) / 8));
    // Where the edge crosses a cell border of some level, and a corner of such a cell nearby.
    const Point p = along(unit(random));
    const double cell = std::ldexp(1.0, 6 + static_cast<int>(random() % 24));
    const Point at = lattice.position(p);
    const Point corner =
        lattice.point(std::round(at.x / cell) * cell, std::round(at.y / cell) * cell);
    around(corner);
    if (a.x != b.x) around({corner.x, along((corner.x - a.x) / (b.x - a.x)).y});
    // At every distance from the edge, to straddle the band where the rounded scan is uncertain.
    for (int bits = 0; bits < 24; bits += 2) {
      const double reach = std::ldexp(lattice.unit, bits);
      points.push_back(
          {p.x + reach * (2 * unit(random) - 1), p.y + reach * (2 * unit(random) - 1)});
    }
  }
  return points;
}

const std::vector<Scene>& scenes() {
  static const std::vector<Scene> kScenes = make_scenes();
  return kScenes;
}

std::vector<Scene> conformance_scenes() {
  const char* data = std::getenv("PINPOLY_TEST_DATA");  // NOLINT(concurrency-mt-unsafe)
  if (data == nullptr || *data == '\0') return {};
  std::ifstream file(std::string(data) + "/conformance/point_in_polygon.tsv");
  std::vector<Scene> all;
  std::string line;
  for (std::getline(file, line); std::getline(file, line);) {
    const auto fields = csv::split_row(line, '\t');
    Scene& scene = all.emplace_back(Scene{.name = line, .order = {0}});
    add_parts(*OGRGeometryFactory::createFromWkt(fields[0].c_str()).first, {1}, scene.polygons);
    scene.polygons.end_polygon();
    scene.points = {{std::stod(fields[1]), std::stod(fields[2])}};
    add_answers(scene);
    auto& [inside, outside, unique] = scene.point_answers.front();
    inside.assign(fields[3] == "exterior" ? 0 : 1, 0);
    outside.assign(fields[3] == "interior" ? 1 : 0, 0);
  }
  EXPECT_EQ(all.size(), 115);
  return all;
}

void expect_exact(const Scene& scene, const Locator& locator, IndexOptions options) {
  for (const Boundary rule : kBoundaries) {
    options.boundary = rule;
    const auto r = static_cast<size_t>(rule);
    const PolygonIndex index(scene.polygons, scene.order, options);
    const auto check = [&](const PointCoding& coding, const void* points, const auto& answers) {
      if (answers.empty()) return;
      std::vector<int32_t> ids = locator(index, coding, points, answers.size());

      for (size_t i = 0; i < answers.size(); ++i) {
        const Point p = point_at(points, coding, i);
        std::vector<int32_t> expected = answers[i][r];
        if (!options.keep_overlaps || expected.empty()) expected.resize(1, kNoPolygon);
        std::vector<int32_t> found;
        for_each_polygon(
            index.view(), ids[i], [&] { return p; },
            [&](int32_t polygon) { return found.push_back(polygon), true; });
        if (found.empty()) found.push_back(kNoPolygon);
        ASSERT_EQ(ids[i] == kSeveralPolygons, expected.size() > 1) << scene.name << ", point " << i;
        ASSERT_EQ(found, expected) << fmt::format("{}, rule {}, {} {} at ({:a}, {:a})", scene.name,
                                                  r, coding ? "integer" : "point", i, p.x, p.y);
      }
    };
    check(std::nullopt, scene.points.data(), scene.point_answers);
    check(scene.scaling, scene.integers.data(), scene.integer_answers);
  }
}

}  // namespace pinpoly::test
