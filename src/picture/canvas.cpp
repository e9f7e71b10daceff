#include "picture/canvas.hpp"

#include <png.h>

#include <algorithm>
#include <cmath>

#include "support/error.hpp"

namespace pinpoly::picture {
namespace {

/// Clips a segment to the box. Returns false if nothing is left.
bool clip(Point& a, Point& b, const Box& box) noexcept {
  double from = 0;
  double to = 1;
  for (const auto axis : {&Point::x, &Point::y}) {
    const double step = b.*axis - a.*axis;
    if (step == 0 && !(a.*axis >= box.min.*axis && a.*axis <= box.max.*axis)) return false;
    if (step == 0) continue;
    const auto [enters, leaves] =
        std::minmax({(box.min.*axis - a.*axis) / step, (box.max.*axis - a.*axis) / step});
    from = std::max(from, enters);
    to = std::min(to, leaves);
  }
  const Box line{a, b};
  a = line.at(from, from);
  b = line.at(to, to);
  const Box padded{box.at(-1, -1), box.at(2, 2)};  // Very distant ends ruin the clip's precision.
  return from <= to && padded.contains(a) && padded.contains(b);
}

}  // namespace

Colour mix(Colour from, Colour to, double share) noexcept {
  for (size_t i = 0; i < 3; ++i) from[i] += static_cast<float>(share) * (to[i] - from[i]);
  return from;
}

void Strokes::line(Point a, Point b, double thickness) {
  if (!clip(a, b, {{-4, -4}, {width_ + 4.0, height_ + 4.0}})) return;
  const double reach = thickness / 2 + 0.5;
  const Point d{b.x - a.x, b.y - a.y};
  const double squared = std::max(d.x * d.x + d.y * d.y, 1e-12);
  const int pieces = static_cast<int>(std::sqrt(squared) / 4) + 1;  // Keeps each box below small.
  for (int piece = 0; piece < pieces; ++piece) {
    Box box;
    for (const double t : {1.0 * piece / pieces, (piece + 1.0) / pieces})
      box.add(Box{a, b}.at(t, t));
    const auto first = [&](double low) { return std::max(static_cast<int>(low - reach), 0); };
    for (int y = first(box.min.y); y < height_ && y < box.max.y + reach; ++y) {
      for (int x = first(box.min.x); x < width_ && x < box.max.x + reach; ++x) {
        const Point p{x + 0.5 - a.x, y + 0.5 - a.y};
        const double t = std::clamp((p.x * d.x + p.y * d.y) / squared, 0.0, 1.0);
        const Point off{p.x - t * d.x, p.y - t * d.y};
        float& cover = cover_[size_t{1} * y * width_ + x];
        cover =
            std::max<float>(cover, std::min(reach - std::sqrt(off.x * off.x + off.y * off.y), 1.0));
      }
    }
  }
}

void Canvas::blend(int x, int y, Colour colour, double opacity) noexcept {
  if (x < 0 || y < 0 || x >= width_ || y >= height_) return;
  Colour& pixel = pixels_[size_t{1} * y * width_ + x];
  pixel = mix(pixel, colour, opacity);
}

void Canvas::fill(int x, int y, int width, int height, Colour colour) noexcept {
  for (int i = 0; i < width * height; ++i) blend(x + i % width, y + i / width, colour, 1);
}

void Canvas::draw(const Strokes& mask, int x, int y, Colour colour, double opacity) noexcept {
  for (int i = 0; const float cover : mask.cover()) {
    if (cover > 0) blend(x + i % mask.width(), y + i / mask.width(), colour, opacity * cover);
    ++i;
  }
}

Bytes Canvas::png() const {
  Bytes samples;
  samples.reserve(3 * pixels_.size());
  for (const Colour& pixel : pixels_) {
    for (const float value : pixel) samples.push_back(static_cast<uint8_t>(std::lround(value)));
  }
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(width_),
                  .height = static_cast<png_uint_32>(height_),
                  .format = PNG_FORMAT_RGB};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  Bytes file(size);
  if (png_image_write_to_memory(&image, file.data(), &size, 0, samples.data(), 0, nullptr) == 0)
    throw Error("cannot encode the picture: {}", image.message);
  file.resize(size);
  return file;
}

}  // namespace pinpoly::picture
