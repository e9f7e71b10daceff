#include "io/table/info.hpp"

#include <fmt/format.h>

#include "support/text.hpp"

namespace pinpoly::table {

std::string points_facts(const Reading* coords, const std::vector<std::string>& names,
                         const std::string& crs) {
  if (coords == nullptr)
    return fact("coordinates", "not certain: name them with --x and --y, or --geometry");
  return fact("coordinates",
              names[coords->x] + (coords->x == coords->y ? "" : ", " + names[coords->y])) +
         fact("CRS", describe(optional_crs(crs, "the points"), "none"));
}

std::string table_facts(std::string_view format, const BatchSource& source) {
  const Description& table = source.description();
  std::vector<std::string> columns;
  for (const auto& field : table.schema->fields())
    columns.push_back(fmt::format("{} ({})", field->name(), field->type()->ToString()));
  const auto rows = source.info().points;
  return fact("format", format) + fact("columns", listed(columns, 100)) +
         points_facts(table.coords.content == Content::other ? nullptr : &table.coords,
                      table.schema->field_names(), table.crs) +
         (rows ? fact("rows", with_commas(*rows)) : "");
}

}  // namespace pinpoly::table
