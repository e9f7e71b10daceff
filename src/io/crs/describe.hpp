// Extents and CRSs as text, for messages and for `pinpoly info`.
#pragma once

#include <fmt/format.h>

#include "geometry/point.hpp"
#include "io/crs/crs.hpp"

namespace pinpoly {

inline std::string describe(const Box& box) {
  if (box.empty()) return "nothing";
  return fmt::format("x {:.10g} to {:.10g}, y {:.10g} to {:.10g}", box.min.x, box.max.x, box.min.y,
                     box.max.y);
}

inline std::string describe(const std::optional<Crs>& crs, const char* absent = "no CRS") {
  return crs ? crs->description() : absent;
}

/// `Crs::parse`, or nothing for an empty text.
inline std::optional<Crs> optional_crs(const std::string& text, std::string_view origin) {
  return text.empty() ? std::nullopt : std::optional(Crs::parse(text, origin));
}

}  // namespace pinpoly
