// What people call their coordinate columns.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/points/coordinates.hpp"

namespace pinpoly {

enum class Axis : uint8_t { none, x, y };

struct AxisName {
  Axis axis = Axis::none;
  bool degrees = false;
  std::string rest;  ///< The name's other words: "pickup" in "pickupLongitude".
};

/// `name` is UTF-8. Case and accents do not matter.
AxisName axis_named(std::string_view name);

/// The order in a name such as "lat, lon" or "LngLat".
std::optional<PairOrder> pair_order_named(std::string_view name);

}  // namespace pinpoly
