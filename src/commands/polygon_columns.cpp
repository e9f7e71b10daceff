#include "commands/polygon_columns.hpp"

#include <set>

#include "support/text.hpp"

namespace pinpoly {

std::vector<std::string> ColumnOptions::attributes() const {
  std::vector<std::string> names = fields;
  names.push_back(id);
  return names;
}

Column ColumnOptions::ids(const PolygonLayer& layer) const {
  Column column = id.empty()
                      ? Column{.values = layer.fids, .nulls = std::vector<bool>(layer.fids.size())}
                      : layer.columns.at(id);
  column.name = id_name();
  return column;
}

std::vector<Column> ColumnOptions::columns(const PolygonLayer& layer, bool with_id,
                                           std::vector<Column> computed) const {
  std::vector<Column> all;
  if (with_id) all.push_back(ids(layer));
  for (const std::string& field : fields)
    all.emplace_back(layer.columns.at(field)).name.insert(0, prefix);
  for (Column& column : computed) {
    column.nulls.resize(std::max<size_t>(layer.fids.size(), 1));
    all.push_back(std::move(column));
  }
  std::set<std::string> names;
  for (const Column& column : all) {
    if (names.insert(lower_case(column.name)).second) continue;
    throw UsageError(
        "two new columns would be named '{}'\n  Name each --field once. To fill polygon_id from "
        "a field, use --id.",
        column.name);
  }
  return all;
}

}  // namespace pinpoly
