#include "index/locate.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "common/scenes.hpp"
#include "diagnostics/workloads.hpp"

namespace pinpoly::test {
namespace {

std::vector<int32_t> one_by_one(const PolygonIndex& index, const PointCoding& coding,
                                const void* points, size_t count) {
  const IntegerReader reader = index.integer_reader(coding.value_or(Scaling{}));
  std::vector<int32_t> ids(count);
  for (size_t i = 0; i < count; ++i) {
    ids[i] = coding ? locate(index.view(), reader, static_cast<const IntPoint*>(points)[i])
                    : locate(index.view(), DoubleReader{}, static_cast<const Point*>(points)[i]);
  }
  return ids;
}

std::vector<int32_t> in_sequence(const PolygonSet& polygons) {
  std::vector<int32_t> order(polygons.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

TEST(Locate, EqualsRationalsWhateverTheIndexSize) {
  for (const Scene& scene : scenes()) {
    expect_exact(scene, one_by_one, {.points = 1});
    expect_exact(scene, one_by_one, {.points = 1e5, .leaf_align_bits = 2});
    expect_exact(scene, one_by_one, {.bytes = 2e6});
    expect_exact(scene, one_by_one, {.bytes = 1});  // Outgrows its first arenas.
  }
}

TEST(Locate, ListsEveryContainingPolygonAsRationalsDo) {
  for (const Scene& scene : scenes()) {
    expect_exact(scene, one_by_one, {.keep_overlaps = true, .points = 1});
    expect_exact(scene, one_by_one, {.keep_overlaps = true, .bytes = 2e6});
  }
}

TEST(PolygonIndex, StaysSmallWithAllOverlapsOfStackedPolygons) {
  const Workload work = generate_workload("stacked", 1);
  EXPECT_LT(
      PolygonIndex(work.polygons, in_sequence(work.polygons), {.keep_overlaps = true}).bytes(),
      150e6);
}

TEST(Locate, MeetsThePublishedCases) {
  const std::vector<Scene> cases = conformance_scenes();
  if (cases.empty()) GTEST_SKIP() << "PINPOLY_TEST_DATA is not set";
  for (const Scene& scene : cases) {
    expect_exact(scene, one_by_one, {.points = 1});
    expect_exact(scene, one_by_one, {.points = 1e5});
  }
}

TEST(Locate, GivesEachPointOfATilingOneOwnerUnderUnique) {
  for (const auto& [corner, step] :
       {std::pair{Point{0, 0}, 0.1}, std::pair{Point{5e5, 5.7e6}, 0.37}}) {
    const PolygonSet tiles = tiling(corner, step, 12, 5);
    std::vector<int32_t> order = in_sequence(tiles);
    const PolygonIndex first(tiles, order, {.boundary = Boundary::unique, .bytes = 1e6});
    std::ranges::reverse(order);
    const PolygonIndex last(tiles, order, {.boundary = Boundary::unique, .bytes = 1e6});
    const Box box = tiles.bounds();
    size_t within = 0;
    for (const Point p : awkward_points(tiles, 2000, 6)) {
      if (!box.contains(p) || p.x == box.max.x || p.y == box.max.y) continue;
      ++within;
      // The first owner is also the last.
      const int32_t owner = locate(first.view(), DoubleReader{}, p);
      ASSERT_NE(owner, kNoPolygon);
      ASSERT_EQ(owner, locate(last.view(), DoubleReader{}, p));
    }
    EXPECT_GT(within, 50'000);
  }
}

TEST(Lattice, PutsEachIntegerWithinTwoUnitsOfItsPoint) {
  std::mt19937_64 random(7);
  std::uniform_real_distribution<double> unit;
  int tested = 0;
  for (int round = 0; round < 3000; ++round) {
    const AxisScale axis{std::pow(10.0, -8 * unit(random)),
                         (unit(random) - 0.5) * std::pow(10.0, random() % 8)};
    const auto low = static_cast<int32_t>(random());
    const auto high = static_cast<int32_t>(low + ((int64_t{INT32_MAX} - low) >> (random() % 30)));
    const Box box{{axis(low), axis(low)}, {axis(high), axis(high)}};
    const Lattice lattice = Lattice::covering(box);
    const auto reader = IntegerReader::make(lattice, box, {axis, axis});
    for (const int32_t value : {low, high, std::midpoint(low, high)}) {
      Site site{};
      ASSERT_TRUE(reader.site(lattice, {value, value}, site));
      ASSERT_LE(std::abs(site.u - lattice.position({axis(value), 0}).x), 2) << "round " << round;
      tested += reader.fixed_point ? 1 : 0;
    }
  }
  EXPECT_GT(tested, 8000);
}

TEST(PolygonIndex, MayTouchEveryBoxAroundAMatch) {
  size_t refused = 0;
  for (const Scene& scene : scenes()) {
    const PolygonIndex index(scene.polygons, scene.order, {.bytes = 1e6});
    for (size_t i = 1; i < scene.points.size(); ++i) {
      const Box point{scene.points[i], scene.points[i]};
      Box pair = point;
      pair.add(scene.points[i - 1]);
      refused += index.may_touch(point) ? 0 : 1;
      if (scene.point_answers[i][0].empty()) continue;
      ASSERT_TRUE(index.may_touch(point) && index.may_touch(pair)) << scene.name << ", point " << i;
    }
  }
  EXPECT_GT(refused, 1000);
}

TEST(PolygonIndex, KeepsLeavesShortAndMemoryBoundedOnHardLayers) {
  for (const std::string_view name : kWorkloadNames) {
    const Workload work = generate_workload(name, 0.1);
    const PolygonIndex index(work.polygons, in_sequence(work.polygons), {});
    EXPECT_LT(index.bytes(), 80e6) << name;
    std::vector<Point> points(20'000);
    scatter(work.areas, 0, points);
    size_t words = 0;
    const IndexView& view = index.view();
    for (const Point p : points) {
      Site site{};
      if (!DoubleReader::site(view.lattice, p, site)) continue;
      const Cursor cell = finest_cell(view, site);
      if (!entry::is_leaf(cell.entry)) continue;
      constexpr uint32_t kLast = LeafWord::kEndOfRun | LeafWord::kEndOfLeaf;
      for (size_t at = first_word(view, cell); (view.words[at].high & kLast) != kLast; ++at)
        ++words;
    }
    EXPECT_LT(words, 5 * points.size()) << name;
  }
}

TEST(PolygonIndex, IsSmallForFewPoints) {
  const PolygonSet tiles = tiling({0, 0}, 1, 20, 1);
  const PolygonIndex few(tiles, in_sequence(tiles), {.points = 1000});
  const PolygonIndex many(tiles, in_sequence(tiles), {.points = 1e9});
  EXPECT_LT(few.entry_count() * 100, many.entry_count());
}

}  // namespace
}  // namespace pinpoly::test
