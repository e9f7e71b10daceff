// The per-cell operations between the iterations of draping.hpp, for host and device.
#pragma once

#include <cmath>

#include "terrain/rules.hpp"
#include "terrain/solver.hpp"

namespace pinpoly::terrain {

/// The offset from a cell to the nearest cell that has a point.
struct Offset {
  static constexpr int8_t kNone = INT8_MIN;

  int8_t x;
  int8_t y;
};

/// The first pass of a search for the nearest point: along each row, at most `reach` cells.
struct FindInRow {
  Plane<float> lowest;
  Plane<int8_t> offsets;
  int reach;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    int8_t found = Offset::kNone;
    for (int apart = 0; apart <= reach && found == Offset::kNone; ++apart) {
      if (x + apart < lowest.size.width && lowest(x + apart, y) < kGap)
        found = static_cast<int8_t>(apart);
      if (x >= apart && lowest(x - apart, y) < kGap) found = static_cast<int8_t>(-apart);
    }
    offsets(x, y) = found;
  }
};

/// The second pass, along each column. Sets cells with no point within reach to kVoid.
struct FindNearest {
  Plane<float> lowest;
  Plane<int8_t> in_row;
  Plane<Offset> nearest;
  Plane<float> marked;
  int reach;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    Offset found{Offset::kNone, 0};
    int least = reach * reach + 1;
    for (int i = 0, dy = 0; dy * dy < least; ++i, dy = i % 2 == 0 ? i / 2 : -(i + 1) / 2) {
      if (!lowest.size.holds(x, y + dy)) continue;
      const int8_t dx = in_row(x, y + dy);
      if (dx * dx + dy * dy >= least) continue;
      least = dx * dx + dy * dy;
      found = {dx, static_cast<int8_t>(dy)};
    }
    nearest(x, y) = found;
    marked(x, y) = found.x == Offset::kNone ? kVoid : lowest(x, y);
  }
};

struct Coarsen {
  Plane<float> fine;
  Plane<float> coarse;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    float least = kVoid;
    for (int i = 0; i < 4; ++i) {
      const float one = fine.near(2 * x + i % 2, 2 * y + i / 2);
      least = one < least || !(least <= kGap) ? one : least;
    }
    coarse(x, y) = least;
  }
};

/// Estimates the slope of the land around each coarse cell. It takes the lesser of the differences
/// to either side, or zero if their signs differ, so that walls and trees do not count.
struct FindSlope {
  Plane<float> lowest;
  Plane<float> slopes;
  float side;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    float sum = 0;
    float count = 0;
    for (int i = 0; i < 9; ++i) {
      const int u = x + i % 3 - 1;
      const int v = y + i / 3 - 1;
      if (!(lowest.near(u, v) < kGap)) continue;
      const float across = rise(u, v, 1, 0);
      const float along = rise(u, v, 0, 1);
      sum += sqrtf(across * across + along * along);
      ++count;
    }
    slopes(x, y) = count > 0 ? sum / count / side : 0;
  }

  PINPOLY_INLINE float rise(int x, int y, int dx, int dy) const noexcept {
    const float onward = lowest.near(x + dx, y + dy) - lowest.near(x, y);
    const float backward = lowest.near(x, y) - lowest.near(x - dx, y - dy);
    const float lesser = fabsf(onward) < fabsf(backward) ? onward : backward;
    return onward * backward > 0 && fabsf(lesser) < kGap ? lesser : 0;
  }
};

/// Sets the gravity on each cell of the cloth: more on slopes, and none at kVoid.
struct SetGravity {
  Plane<float> lowest;
  Plane<float> slopes;
  Plane<float> gravity;
  int levels_finer;  ///< How many levels finer this grid is than `slopes`.
  float on_the_flat;
  float on_slopes;
  float steep;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    const float share = slopes(x >> levels_finer, y >> levels_finer) / steep;
    const float weight = on_the_flat + (share < 1 ? share : 1) * (on_slopes - on_the_flat);
    gravity(x, y) = lowest(x, y) <= kGap ? weight : 0;
  }
};

/// Starts a cloth at rest, interpolated from the next coarser cloth. With `on_points`, a cell that
/// has a point starts at that point instead.
struct Refine {
  Plane<float> coarse;
  Plane<float> lowest;
  Plane<float> now;
  Plane<float> earlier;
  bool on_points;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    const int other_x = x / 2 + (x % 2 == 0 ? -1 : 1);
    const auto row = [&](int at) {
      return 0.75F * coarse.near(x / 2, at) + 0.25F * coarse.near(other_x, at);
    };
    const float between = 0.75F * row(y / 2) + 0.25F * row(y / 2 + (y % 2 == 0 ? -1 : 1));
    now(x, y) = earlier(x, y) = on_points && lowest(x, y) < kGap ? lowest(x, y) : between;
  }
};

/// Marks as ground the cells whose nearest point touches the cloth, and links each cell to the
/// neighbours from which its point rises gently enough for the ground to spread.
struct LinkNeighbours {
  Plane<float> lowest;
  Plane<Offset> nearest;
  Plane<float> cloth;
  Plane<uint8_t> ground;
  Plane<uint8_t> links;
  float resolution;
  float touch;
  float step;   ///< A linked point may rise by this height,
  float slope;  ///< plus this slope times the distance,
  float share;  ///< plus this share of the cloth's slope times the distance.

  static constexpr float kDrop = 2;
  static constexpr float kSlopeSpan = 4;
  /// A climb may also go on at this multiple of its slope, as no cloth reaches a sharp ridge.
  static constexpr float kCarry = 1.25F;
  static constexpr float kRun = 3;
  static constexpr float kSteepest = 2;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    ground(x, y) = links(x, y) = 0;
    const Offset own = nearest(x, y);
    if (own.x == Offset::kNone || !(lowest(x + own.x, y + own.y) < kGap)) return;
    const float height = lowest(x + own.x, y + own.y);
    if (fabsf(height - cloth(x + own.x, y + own.y)) <= touch) ground(x, y) = Spreading::kAll;
    const float rise = slope + share * cloth_slope(x, y);
    uint8_t bits = 0;
    for (int side = 0; side < 4; ++side) {
      const int dx = side < 2 ? 2 * side - 1 : 0;
      const int dy = side < 2 ? 0 : 2 * side - 5;
      if (!lowest.size.holds(x + dx, y + dy)) continue;
      const Offset other = nearest(x + dx, y + dy);
      if (other.x == Offset::kNone) continue;
      const int across = dx + other.x - own.x;
      const int along = dy + other.y - own.y;
      const float apart = resolution * sqrtf(static_cast<float>(across * across + along * along));
      const float climb = height - lowest(x + dx + other.x, y + dy + other.y);
      if (!(climb >= -kDrop)) continue;
      if (climb <= step + rise * apart ||
          climb <= step + (slope + kCarry * approach(x + dx, y + dy, dx, dy)) * apart)
        bits |= 1 << side;
    }
    links(x, y) = bits;
  }

  /// The slope at which the points rise to a cell from one side. It is the lesser of two
  /// consecutive spans, so that a wall does not count.
  PINPOLY_INLINE float approach(int x, int y, int dx, int dy) const noexcept {
    const int span = static_cast<int>(ceilf(kRun / resolution));
    float least = kSteepest;
    float upper = 0;
    int upper_at = 0;
    for (int i = 0; i < 3; ++i) {
      const int u = x + i * span * dx;
      const int v = y + i * span * dy;
      if (!lowest.size.holds(u, v) || nearest(u, v).x == Offset::kNone) return 0;
      const Offset own = nearest(u, v);
      const float height = lowest(u + own.x, v + own.y);
      if (!(height < kGap)) return 0;
      const int at = i * span + own.x * dx + own.y * dy;
      const int cells = at - upper_at > span ? at - upper_at : span;
      const float rise = (upper - height) / (resolution * static_cast<float>(cells));
      if (i > 0 && rise < least) least = rise;
      upper = height;
      upper_at = at;
    }
    return least;
  }

  PINPOLY_INLINE float cloth_slope(int x, int y) const noexcept {
    const int span = static_cast<int>(kSlopeSpan / resolution) + 1;
    const float across = cloth.near(x + span, y) - cloth.near(x - span, y);
    const float along = cloth.near(x, y + span) - cloth.near(x, y - span);
    const float steepness =
        sqrtf(across * across + along * along) / (static_cast<float>(2 * span) * resolution);
    return steepness < 1 ? steepness : 1;
  }
};

/// Replaces each point that is not ground with kGap.
struct KeepGround {
  Plane<float> lowest;
  Plane<uint8_t> ground;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    if (ground(x, y) == 0 && lowest(x, y) < kGap) lowest(x, y) = kGap;
  }
};

/// Adds the rise over one cell to the threshold, as a cell's lowest point may lie anywhere in it.
struct SetAllowance {
  Plane<float> cloth;
  Plane<GroundCell> ground;
  float threshold;

  PINPOLY_INLINE void operator()(int x, int y) const noexcept {
    const float across = (cloth.near(x + 1, y) - cloth.near(x - 1, y)) / 2;
    const float along = (cloth.near(x, y + 1) - cloth.near(x, y - 1)) / 2;
    ground(x, y) = {cloth(x, y), threshold + sqrtf(across * across + along * along)};
  }
};

}  // namespace pinpoly::terrain
