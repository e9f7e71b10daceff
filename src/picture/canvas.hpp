#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "geometry/point.hpp"
#include "support/bytes.hpp"

namespace pinpoly::picture {

/// Red, green and blue, from 0 to 255.
using Colour = std::array<float, 3>;

constexpr Colour from_hex(uint32_t hex) {
  return {static_cast<float>(hex >> 16), static_cast<float>((hex >> 8) & 255),
          static_cast<float>(hex & 255)};
}

Colour mix(Colour from, Colour to, double share) noexcept;

/// A coverage mask of anti-aliased lines. Lines that cross do not darken each other.
class Strokes {
 public:
  Strokes(int width, int height)
      : width_(width), height_(height), cover_(size_t{1} * width * height) {}

  /// Coordinates are pixels from the top left. Any part outside the mask costs nothing.
  void line(Point a, Point b, double thickness);
  /// `at` is the start of the baseline. Letters lose their accents, and other scripts show as "?".
  void text(Point at, std::string_view text, double scale = 1);
  static double text_width(std::string_view text, double scale = 1);

  int width() const noexcept { return width_; }
  std::span<const float> cover() const noexcept { return cover_; }

 private:
  int width_;
  int height_;
  std::vector<float> cover_;
};

class Canvas {
 public:
  Canvas(int width, int height, Colour background)
      : width_(width), height_(height), pixels_(size_t{1} * width * height, background) {}

  void blend(int x, int y, Colour colour, double opacity) noexcept;
  void fill(int x, int y, int width, int height, Colour colour) noexcept;
  /// Paints `colour` through the mask, whose top left lands at `x`, `y`.
  void draw(const Strokes& mask, int x, int y, Colour colour, double opacity = 1) noexcept;
  Bytes png() const;

 private:
  int width_;
  int height_;
  std::vector<Colour> pixels_;
};

}  // namespace pinpoly::picture
