#pragma once

#include <fmt/format.h>

#include <functional>
#include <string>
#include <string_view>

namespace pinpoly {

/// Spells one of a layer's options for a message, as its user would give it. It takes the name that
/// the option has for `-p`, such as "polygons-crs". The result is empty if the layer lacks it.
using LayerFlags = std::function<std::string(std::string_view option)>;

inline std::string polygons_flag(std::string_view option) { return "--" + std::string(option); }

/// A sentence for a message about a layer of points or lines. It starts with a space.
inline std::string needs_reach(const LayerFlags& flag) {
  if (flag("buffer").empty()) return " Points and lines hold nothing.";
  return fmt::format(" Points and lines hold nothing until {} or {} gives them a reach.",
                     flag("buffer"), flag("nearest"));
}

}  // namespace pinpoly
