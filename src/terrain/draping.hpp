// From each cell's lowest point to the ground's surface, on any machine of iteration.hpp.
// docs/terrain.md explains the method.
#pragma once

#include <algorithm>
#include <vector>

#include "terrain/cloth_work.hpp"
#include "terrain/iteration.hpp"

namespace pinpoly::terrain {

/// Lengths are in metres, and the forces those on cells of a metre.
struct Fabric {
  float flat_gravity;  ///< The curvature to which it sags on flat land,
  float gravity;       ///< and on slopes.
  float tension;       ///< The slope at which it gives way.
  float bearing;
  float momentum;
  float coarsest;  ///< The cells in which it starts to move.
};

/// How the ground spreads from where a cloth touches: see Link.
struct Spread {
  float step;
  float slope;
  float share;
  float distance;
};

/// Too stiff to sink onto a roof, and so the ground must spread far from it, up hills and terraces.
constexpr Fabric kStiff{0.004F, 0.04F, 1, 2, 0.85F, 16};
constexpr Spread kFar{0.4F, 0.2F, 0.5F, 120};
/// Falls on what that found, and leaves out the undergrowth.
constexpr Fabric kSoft{0.06F, 0.1F, 0.5F, kGap, 0.8F, 4};
constexpr Spread kNear{0.1F, 0.05F, 0, 10};
/// Joins the points that remain.
constexpr Fabric kWeightless{0, 0, kGap, kGap, 0.7F, 16};

template <class Machine>
class Draping {
 public:
  Draping(Machine& machine, const ClothSettings& settings, Plane<float> on_host)
      : machine_(&machine),
        settings_(settings),
        resolution_(static_cast<float>(settings.resolution)),
        size_(on_host.size),
        lowest_(machine.template make<float>(size_)),
        nearest_(machine.template make<Offset>(size_)) {
    const auto given = machine.upload(on_host);
    const auto in_row = machine.template make<int8_t>(size_);
    const int reach = std::clamp(cells_in(kReach), 2, 100);
    machine.each(size_, FindInRow{given, in_row, reach});
    machine.each(size_, FindNearest{given, in_row, nearest_, lowest_, reach});
  }

  Progress run(Plane<GroundCell> on_host) && {
    keep_ground(drape(kStiff), kFar);
    keep_ground(drape(kSoft), kNear);
    const Floats cloth = drape(kWeightless);
    const auto ground = make<GroundCell>(size_);
    machine_->each(size_, Allow{cloth, ground, static_cast<float>(settings_.threshold)});
    machine_->download(ground, on_host);
    return progress_;
  }

 private:
  using Floats = Sheet<Machine, float>::Owned;

  static constexpr float kReach = 5;
  static constexpr float kSteep = 0.2F;
  static constexpr float kTouch = 0.3F;

  template <class T>
  Sheet<Machine, T>::Owned make(Size size) const {
    return machine_->template make<T>(size);
  }
  int cells_in(float metres) const noexcept {
    return static_cast<int>(std::ceil(metres / resolution_));
  }

  /// Lets a cloth settle in ever finer cells.
  Floats drape(const Fabric& fabric) {
    std::vector<Floats> coarser;
    std::vector<Plane<float>> levels{lowest_};
    while (levels.back().size.cells() > 1) {
      const Size size = levels.back().size.halved();
      machine_->each(size, Coarsen{levels.back(), coarser.emplace_back(make<float>(size))});
      levels.push_back(coarser.back());
    }
    const auto side_at = [&](size_t level) {
      return std::ldexp(resolution_, static_cast<int>(level));
    };
    size_t top = 0;
    while (top + 1 < levels.size() && side_at(top + 1) <= fabric.coarsest) ++top;
    const Floats slopes = make<float>(levels[top].size);
    machine_->each(slopes.size, FindSlope{levels[top], slopes, side_at(top)});

    const bool pinned = fabric.gravity == 0;
    Floats found{};
    for (size_t level = levels.size(); level-- > 0;) {
      const Plane<float> points = levels[level];
      Sheet<Machine, float> sheet(*machine_, points.size);
      machine_->each(points.size, Refine{found.cells != nullptr ? found : points, points, sheet.now,
                                         sheet.earlier, pinned || level >= top});
      if (level <= top) {
        const float side = side_at(level);
        const auto weight = static_cast<float>(side * side / settings_.rigidness);
        const Floats gravity = make<float>(points.size);
        machine_->each(points.size,
                       Weigh{points, slopes, gravity, static_cast<int>(top - level),
                             fabric.flat_gravity * weight, fabric.gravity * weight, kSteep});
        const Cloth rule{points,
                         gravity,
                         fabric.tension * side,
                         fabric.bearing * weight,
                         fabric.momentum,
                         pinned ? kGap : -kGap};
        const Progress own = settle(*machine_, rule, sheet, settings_.iterations);
        progress_.add({own.steps, own.settled || level > 0});
      }
      found = std::move(sheet.now);
    }
    return found;
  }

  void keep_ground(Plane<float> cloth, const Spread& spread) {
    Sheet<Machine, uint8_t> ground(*machine_, size_);
    const auto links = make<uint8_t>(size_);
    machine_->each(size_, Link{lowest_, nearest_, cloth, ground.now, links, resolution_, kTouch,
                               spread.step, spread.slope, spread.share});
    if (settings_.follows_slopes)
      progress_.steps +=
          settle(*machine_, Spreading{links}, ground, cells_in(spread.distance)).steps;
    machine_->each(size_, KeepGround{lowest_, ground.now});
  }

  Machine* machine_;
  ClothSettings settings_;
  float resolution_;
  Size size_;
  Floats lowest_;  ///< The points that may still be ground.
  Sheet<Machine, Offset>::Owned nearest_;
  Progress progress_;
};

}  // namespace pinpoly::terrain
