#include "io/points/column.hpp"

#include <fmt/format.h>

namespace pinpoly {

std::string Column::text(size_t polygon) const {
  if (nulls[polygon]) return {};
  return std::visit([&](const auto& all) { return fmt::format("{}", all[polygon]); }, values);
}

}  // namespace pinpoly
