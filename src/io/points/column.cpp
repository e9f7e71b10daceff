#include "io/points/column.hpp"

#include <algorithm>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly {

std::string Column::text(size_t polygon) const {
  if (nulls[polygon]) return {};
  return std::visit([&](const auto& all) { return fmt::format("{}", all[polygon]); }, values);
}

void require_new_names(const std::string& file, const std::vector<std::string>& names,
                       const std::vector<Column>& columns) {
  for (const Column& column : columns) {
    if (std::ranges::find(names, lower_case(column.name), lower_case) == names.end()) continue;
    throw Error(
        "{}: it already has a column '{}'\n  Give the new columns other names with --prefix, as in "
        "--prefix zone_.",
        file, column.name);
  }
}

}  // namespace pinpoly
