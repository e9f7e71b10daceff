// The cloth simulation filter: finds the ground's surface from each cell's lowest point, on any
// executor of iteration.hpp. docs/terrain.md explains the method.
#pragma once

#include <algorithm>
#include <vector>

#include "terrain/cloth_work.hpp"
#include "terrain/iteration.hpp"

namespace pinpoly::terrain {

/// Lengths are in metres, and forces are given for cells of one metre.
struct ClothParams {
  float flat_gravity;  ///< The curvature to which the cloth sags on flat land,
  float gravity;       ///< and on slopes.
  float tension;       ///< The slope beyond which the cloth stretches freely.
  float bearing;
  float momentum;
  float coarsest;  ///< The cell size at which the simulation starts.
};

/// How the ground spreads from where a cloth touches the points: see LinkNeighbours.
struct Spread {
  float step;
  float slope;
  float share;
  float distance;
};

/// The first cloth is too stiff for roofs, but also for hills and terraces, so ground spreads far.
constexpr ClothParams kStiff{0.004F, 0.04F, 1, 2, 0.85F, 16};
constexpr Spread kLongSpread{0.4F, 0.2F, 0.5F, 120};
/// The second cloth falls on the ground that the first found, and leaves out undergrowth.
constexpr ClothParams kSoft{0.06F, 0.1F, 0.5F, kGap, 0.8F, 4};
constexpr Spread kShortSpread{0.1F, 0.05F, 0, 10};
/// The third cloth interpolates between the remaining points.
constexpr ClothParams kWeightless{0, 0, kGap, kGap, 0.7F, 16};

template <class Executor>
class Draping {
 public:
  Draping(Executor& executor, const ClothSettings& settings, Plane<float> on_host)
      : executor_(&executor),
        settings_(settings),
        resolution_(static_cast<float>(settings.resolution)),
        size_(on_host.size),
        lowest_(executor.template make<float>(size_)),
        nearest_(executor.template make<Offset>(size_)) {
    const auto given = executor.upload(on_host);
    const auto in_row = executor.template make<int8_t>(size_);
    const int reach = std::clamp(cells_in(kReach), 2, 100);
    executor.each(size_, FindInRow{given, in_row, reach});
    executor.each(size_, FindNearest{given, in_row, nearest_, lowest_, reach});
  }

  Progress run(Plane<GroundCell> on_host) && {
    keep_ground(drape(kStiff), kLongSpread);
    keep_ground(drape(kSoft), kShortSpread);
    const Floats cloth = drape(kWeightless);
    const auto ground = make<GroundCell>(size_);
    executor_->each(size_, SetAllowance{cloth, ground, static_cast<float>(settings_.threshold)});
    executor_->download(ground, on_host);
    return progress_;
  }

 private:
  using Floats = StepBuffers<Executor, float>::Owned;

  static constexpr float kReach = 5;
  static constexpr float kSteep = 0.2F;
  static constexpr float kTouch = 0.3F;

  template <class T>
  StepBuffers<Executor, T>::Owned make(Size size) const {
    return executor_->template make<T>(size);
  }
  int cells_in(float metres) const noexcept {
    return static_cast<int>(std::ceil(metres / resolution_));
  }

  /// Lets a cloth settle on a pyramid of grids, from coarse to fine, and returns its heights.
  Floats drape(const ClothParams& params) {
    std::vector<Floats> coarser;
    std::vector<Plane<float>> levels{lowest_};
    while (levels.back().size.cells() > 1) {
      const Size size = levels.back().size.halved();
      executor_->each(size, Coarsen{levels.back(), coarser.emplace_back(make<float>(size))});
      levels.push_back(coarser.back());
    }
    const auto side_at = [&](size_t level) {
      return std::ldexp(resolution_, static_cast<int>(level));
    };
    size_t top = 0;
    while (top + 1 < levels.size() && side_at(top + 1) <= params.coarsest) ++top;
    const Floats slopes = make<float>(levels[top].size);
    executor_->each(slopes.size, FindSlope{levels[top], slopes, side_at(top)});

    const bool pinned = params.gravity == 0;
    Floats found{};
    for (size_t level = levels.size(); level-- > 0;) {
      const Plane<float> points = levels[level];
      StepBuffers<Executor, float> buffers(*executor_, points.size);
      executor_->each(points.size, Refine{found.cells != nullptr ? found : points, points,
                                          buffers.now, buffers.earlier, pinned || level >= top});
      if (level <= top) {
        const float side = side_at(level);
        const auto weight = static_cast<float>(side * side / settings_.rigidness);
        const Floats gravity = make<float>(points.size);
        executor_->each(points.size,
                        SetGravity{points, slopes, gravity, static_cast<int>(top - level),
                                   params.flat_gravity * weight, params.gravity * weight, kSteep});
        const Cloth rule{points,
                         gravity,
                         params.tension * side,
                         params.bearing * weight,
                         params.momentum,
                         pinned ? kGap : -kGap};
        const Progress own = settle(*executor_, rule, buffers, settings_.iterations);
        progress_.add({own.steps, own.settled || level > 0});
      }
      found = std::move(buffers.now);
    }
    return found;
  }

  void keep_ground(Plane<float> cloth, const Spread& spread) {
    StepBuffers<Executor, uint8_t> ground(*executor_, size_);
    const auto links = make<uint8_t>(size_);
    executor_->each(size_, LinkNeighbours{lowest_, nearest_, cloth, ground.now, links, resolution_,
                                          kTouch, spread.step, spread.slope, spread.share});
    if (settings_.follows_slopes)
      progress_.steps +=
          settle(*executor_, Spreading{links}, ground, cells_in(spread.distance)).steps;
    executor_->each(size_, KeepGround{lowest_, ground.now});
  }

  Executor* executor_;
  ClothSettings settings_;
  float resolution_;
  Size size_;
  Floats lowest_;  ///< The points that may still be ground.
  StepBuffers<Executor, Offset>::Owned nearest_;
  Progress progress_;
};

}  // namespace pinpoly::terrain
