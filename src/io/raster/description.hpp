#pragma once

#include <array>
#include <optional>
#include <string>

#include "geometry/point.hpp"

namespace pinpoly::raster {

/// Some cells, counted from a raster's first.
struct Area {
  int64_t x;
  int64_t y;
  int64_t width;
  int64_t height;
};

/// A raster of one band.
struct Description {
  std::string name;
  int64_t width = 0;
  int64_t height = 0;
  std::string crs;  ///< WKT, or empty.
  bool placed = true;
  std::array<double, 6> transform{0, 1, 0, 0, 0, 1};  ///< As GDAL has it.
  bool doubles = false;                               ///< Floats would not hold its values.
  double no_data = -9999;
  double scale = 1;
  double offset = 0;
  std::string unit;

  /// A place is counted in cells from the first one's outer corner.
  Point position_of(Point place) const noexcept {
    const auto& t = transform;
    return {t[0] + place.x * t[1] + place.y * t[2], t[3] + place.x * t[4] + place.y * t[5]};
  }
  Point place_of(Point position) const noexcept {
    const auto& t = transform;
    const double x = position.x - t[0];
    const double y = position.y - t[3];
    if (t[2] == 0 && t[4] == 0) return {x / t[1], y / t[5]};
    const double area = t[1] * t[5] - t[2] * t[4];
    return {(x * t[5] - y * t[2]) / area, (y * t[1] - x * t[4]) / area};
  }
};

}  // namespace pinpoly::raster
