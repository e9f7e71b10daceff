// `locate` for many points at once, with the widest vector instructions that this CPU has.
#pragma once

#include <cstdint>
#include <span>

#include "index/polygon_index.hpp"

namespace pinpoly {

void locate_all(const IndexView& index, std::span<const Point> points, int32_t* ids);
void locate_all(const PolygonIndex& index, const PointCoding& coding, const void* points,
                size_t count, int32_t* ids);

}  // namespace pinpoly
