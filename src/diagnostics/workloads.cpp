#include "diagnostics/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pinpoly {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;

/// Uniform numbers that are the same with every standard library, and can start anywhere.
class Random {
 public:
  explicit Random(uint64_t position) noexcept : position_(position) {}

  double between(double low, double high) noexcept {
    uint64_t bits = ++position_ * 0x9E3779B97F4A7C15;
    for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 32)) * 0xD6E8FEB86659FD93;
    return low + (high - low) * static_cast<double>(bits >> 11) * 0x1p-53;
  }

 private:
  uint64_t position_;
};

size_t scaled(double count, double scale) {
  return std::max<size_t>(3, std::llround(count * scale));
}

void close_polygon(PolygonSet& out) {
  out.end_ring();
  out.end_part();
  out.end_polygon();
}

/// A ring whose distance from the centre is `radius(angle)`.
template <class Radius>
void add_star(PolygonSet& out, Point centre, size_t corners, double phase, Radius radius) {
  for (size_t k = 0; k < corners; ++k) {
    const double angle = phase + kTurn * static_cast<double>(k) / static_cast<double>(corners);
    const double r = radius(angle);
    out.vertices.push_back({centre.x + r * std::cos(angle), centre.y + r * std::sin(angle)});
  }
  close_polygon(out);
}

/// Buildings of 8 corners and 14 to 24 m across, 30 m apart on a square.
Box add_town(PolygonSet& out, Point corner, size_t buildings, Random& random) {
  const auto side = static_cast<size_t>(std::llround(std::sqrt(buildings)));
  for (size_t row = 0; row < side; ++row) {
    for (size_t column = 0; column < side; ++column) {
      const Point centre{corner.x + 30 * static_cast<double>(column) + random.between(-3, 3),
                         corner.y + 30 * static_cast<double>(row) + random.between(-3, 3)};
      add_star(out, centre, 8, random.between(0, kTurn),
               [&](double) { return random.between(7, 12); });
    }
  }
  const double width = 30 * static_cast<double>(side);
  return {corner, {corner.x + width, corner.y + width}};
}

/// A coast: one ring, rough at every scale down to its vertices' spacing.
void add_coast(PolygonSet& out, size_t corners) {
  add_star(out, {0, 0}, corners, 0, [&](double angle) {
    double radius = 50'000;
    for (size_t waves = 5; waves < corners / 2; waves = waves * 3 + 1) {
      const auto n = static_cast<double>(waves);
      radius += 30'000 / n * std::sin(n * angle + n);
    }
    return radius;
  });
}

/// Strips that each cross the whole of a 100 km square, and cover half of it together.
void add_diagonals(PolygonSet& out, size_t strips) {
  constexpr double kSide = 100'000;
  const double pitch = kSide / static_cast<double>(strips);
  for (size_t i = 0; i < strips; ++i) {
    const double x = pitch * static_cast<double>(i);
    out.vertices.insert(
        out.vertices.end(),
        {{x, 0}, {x + pitch / 2, 0}, {x + pitch / 2 + kSide, kSide}, {x + kSide, kSide}});
    close_polygon(out);
  }
}

}  // namespace

Workload generate_workload(std::string_view name, double scale) {
  Workload work{.name = std::string(name)};
  PolygonSet& out = work.polygons;
  Random random(uint64_t{1} << 60);
  if (name == "footprints") add_town(out, {0, 0}, scaled(500'000, scale), random);
  if (name == "ring") add_coast(out, scaled(1'000'000, scale));
  if (name == "diagonals") add_diagonals(out, scaled(1'000, scale));
  if (name == "towns") {  // The points lie in the towns, which take up a millionth of the layer.
    for (int town = 0; town < 5; ++town) {
      const Point corner{random.between(0, 200'000), random.between(0, 200'000)};
      work.areas.push_back(add_town(out, corner, scaled(10'000, scale), random));
    }
    add_star(out, {8e6, 6e6}, 100, 0, [](double) { return 2'000; });
  }
  for (size_t i = 0; name == "stacked" && i < scaled(5'000, scale); ++i) {
    // Catchments around one town, all of which hold its centre.
    const Point centre{random.between(-2'000, 2'000), random.between(-2'000, 2'000)};
    const double radius = random.between(4'000, 10'000);
    add_star(out, centre, 64, random.between(0, kTurn), [&](double) { return radius; });
  }
  if (work.areas.empty()) work.areas.push_back(out.bounds());
  return work;
}

void scatter(const std::vector<Box>& areas, uint64_t first, std::span<Point> out) {
  Random random(2 * first);
  for (Point& point : out) {
    const double s = random.between(0, 1);
    point = areas[first++ % areas.size()].at(s, random.between(0, 1));
  }
}

Scaling scaling_for(const Box& box) {
  const double extent = std::max({box.width(), box.height(), 1e-100});
  const double scale = std::pow(10.0, std::ceil(std::log10(extent / INT32_MAX)));
  return {{scale, box.min.x}, {scale, box.min.y}};
}

}  // namespace pinpoly
