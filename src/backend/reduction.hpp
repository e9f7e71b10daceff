#pragma once

#include <optional>

#include "backend/backend.hpp"
#include "stats/accumulator.hpp"
#include "stats/reduce.hpp"

namespace pinpoly {

/// What `stats` wants totalled, and where. The pointers must outlive any backend that gets it.
struct Reduction {
  stats::Aggregation aggregation;
  MatchRules rules;
  size_t polygons = 0;
  stats::Accumulator* accumulator = nullptr;

  stats::LocatedPoints located(Slot slot, size_t stride, const PointCoding& coding) const noexcept {
    return {aggregation, rules,        slot.points, coding.has_value(), coding.value_or(Scaling{}),
            slot.ids,    slot.columns, stride};
  }
};

/// A backend that totals the points where it locates them, and gives no ids.
class ReducingBackend : public Backend {
 public:
  /// After `finish`: how many of the slot's points matched. Nothing means that the backend's
  /// tables were full. It has then totalled no point, and has written the ids for the caller.
  virtual std::optional<size_t> matched(size_t slot) const noexcept = 0;
  /// Call after the last `finish`. Moves the totals to the host.
  virtual void drain() = 0;
};

}  // namespace pinpoly
