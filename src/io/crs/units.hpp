#pragma once

#include <cmath>
#include <optional>
#include <string>

namespace pinpoly {

/// A unit of length.
struct Unit {
  std::string name = "metre";
  double metres = 1;
  int code = 9001;  ///< In EPSG, or 0.

  /// Understands the spellings that rasters have, such as "m", "ft" and "US survey foot".
  static std::optional<Unit> named(const std::string& text);
  /// By its EPSG code, as in a GeoTIFF key.
  static std::optional<Unit> coded(int code);

  /// The foot and the US survey foot differ by two parts in a million.
  bool same_as(const Unit& other) const noexcept {
    return std::abs(metres / other.metres - 1) < 1e-7;
  }
};

}  // namespace pinpoly
