#pragma once

#include <cstdint>

namespace pinpoly::query_output {

/// The `index` of a query's Op::store. The command's columns follow, and then its values.
enum Index : uint8_t { kChosen, kPolygon, kDistance, kFirstColumn };

}  // namespace pinpoly::query_output
