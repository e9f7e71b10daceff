// What one step does to one cell, for host and device. A step reads the stencil of one plane, and
// replaces the same cell of another:
//
//     onto(x, y) = rule.next(rule.input(x, y), stencil of `from` at (x, y), onto(x, y))
//
// So no cell of a step depends on another's result, and any order gives the same bits.
#pragma once

#include <cmath>
#include <cstring>

#include "terrain/plane.hpp"

namespace pinpoly::terrain {

/// Cloth simulation without inverting the cloud: gravity lifts the cloth against the points from
/// below. Verlet integration needs the height of one step ago, which `onto` holds.
struct Cloth {
  using Value = float;
  struct Input {
    float point;
    float gravity;
  };
  static constexpr float kSpring = 0.4F;
  static constexpr float kAtRest = 0.004F;  ///< Metres per step.

  Plane<float> lowest;  ///< Metres, kGap or kVoid.
  Plane<float> gravity;
  /// The limit of a spring's force. Beyond it the spring stretches freely, to follow a cliff.
  float tension;
  /// The greatest force that a point resists, so that the cloth passes a low outlier.
  float bearing;
  float momentum;
  /// Points below this height pin the cloth. With kGap all do, and it only spans the gaps.
  float pins_below;

  PINPOLY_INLINE Input input(int x, int y) const noexcept { return {lowest(x, y), gravity(x, y)}; }

  PINPOLY_INLINE float next(Input own, Stencil<float> now, float earlier) const noexcept {
    const auto pull = [&](float neighbour) {
      const float stretch = neighbour - now.centre;
      const float capped = stretch < tension ? stretch : tension;
      return capped > -tension ? capped : -tension;
    };
    const float force =
        (pull(now.left) + pull(now.right)) + (pull(now.before) + pull(now.after)) + own.gravity;
    const float free = now.centre + momentum * (now.centre - earlier) + kSpring * force;
    const float pierced = free - kSpring * bearing;
    const float stop = pierced > own.point ? pierced : own.point;
    const float held = stop < free ? stop : free;
    return own.point < pins_below ? own.point : held;
  }

  /// Only movement at cells with a point counts, or in the gaps if the points pin the cloth.
  PINPOLY_INLINE bool moved(Input own, float centre, float /*earlier*/, float next) const noexcept {
    const float highest = pins_below > 0 ? kGap : std::numeric_limits<float>::max();
    const float counted = own.point <= highest ? next : centre;
    return fabsf(counted - centre) > kAtRest;
  }
};

/// Region growing: a cell becomes ground if it is linked to a neighbour that is ground.
struct Spreading {
  using Value = uint8_t;
  using Input = uint8_t;
  static constexpr uint8_t kAll = 15;  ///< The value of ground.

  /// A bit for each neighbour, in the order of Cross, from which ground may come.
  Plane<uint8_t> links;

  PINPOLY_INLINE Input input(int x, int y) const noexcept { return links(x, y); }

  PINPOLY_INLINE static uint8_t next(uint8_t own, Stencil<uint8_t> now,
                                     uint8_t /*earlier*/) noexcept {
    const uint8_t ground = (now.left & 1) | (now.right & 2) | (now.before & 4) | (now.after & 8);
    return (ground & own) != 0 ? kAll : now.centre;
  }

  PINPOLY_INLINE static bool moved(uint8_t /*own*/, uint8_t centre, uint8_t /*earlier*/,
                                   uint8_t next) noexcept {
    return next != centre;
  }
};

/// Successive over-relaxation of one colour of a RedBlack grid, from the plane of the other.
struct Relaxation {
  using Value = double;
  struct Input {
    int32_t neighbours;
    bool to_the_right;  ///< Whether the row's second neighbour is at x + 1 in the other plane.
  };
  /// Eight cells of a row. Most cells of a terrain are not holes, so the CPU skips most runs.
  struct Run {
    static constexpr int kCells = 8;

    uint64_t neighbours;  ///< A byte for each cell.
    bool to_the_right;

    bool is_fixed() const noexcept { return neighbours == 0; }
    Input input(int64_t i) const noexcept {
      return {static_cast<int32_t>(neighbours >> 8 * i & 255), to_the_right};
    }
  };

  Plane<uint8_t> neighbours;
  int colour;
  double omega;
  double at_rest;

  PINPOLY_INLINE Input input(int x, int y) const noexcept {
    return {neighbours(x, y), ((y + colour) & 1) != 0};
  }

  Run run(int x, int y) const noexcept {
    Run all{0, input(x, y).to_the_right};
    std::memcpy(&all.neighbours, &neighbours(x, y), Run::kCells);
    return all;
  }

  PINPOLY_INLINE double next(Input own, Stencil<double> other, double height) const noexcept {
    const double sum = (other.centre + (own.to_the_right ? other.right : other.left)) +
                       (other.before + other.after);
    const double count = own.neighbours;
    const double share = count > 2 ? (count > 3 ? 0.25 : 1.0 / 3) : (count > 1 ? 0.5 : 1);
    const double relaxed = height + omega * (sum * share - height);
    return count > 0 ? relaxed : height;
  }

  PINPOLY_INLINE bool moved(Input /*own*/, double /*centre*/, double height,
                            double next) const noexcept {
    return fabs(next - height) > at_rest;
  }
};

}  // namespace pinpoly::terrain
