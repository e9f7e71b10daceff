// `locate` for many points at once, with the widest vector instructions that this CPU has.
#pragma once

#include <cstdint>
#include <span>

#include "index/layout.hpp"

namespace pinpoly {

void locate_all(const IndexView& index, std::span<const Point> points, int32_t* ids);
void locate_all(const IndexView& index, const IntegerReader& reader,
                std::span<const IntPoint> points, int32_t* ids);

}  // namespace pinpoly
