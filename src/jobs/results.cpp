#include "jobs/results.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "io/points/parse.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

std::string id_name(const Plan& plan) { return plan.prefix + "polygon_id"; }

/// Checks classes against what a point format can hold.
class ClassCheck {
 public:
  ClassCheck(const std::string& points, laz::PointFormat format)
      : points_(&points), format_(format) {}

  /// `origin` is called only for the message.
  template <class Origin>
  int16_t operator()(double value, Origin origin) const {
    if (value < 0 || value > UINT8_MAX || value != std::floor(value)) {
      throw Error(
          "{}: {} is not a class\n  LAS classes are whole numbers from 0 to 255. --class-map gives "
          "other values a class.",
          origin(), value);
    }
    if (value > format_.max_class()) {
      throw Error(
          "{}: class {} does not fit in {}\n  Point format {} stores classes 0 to 31. Use "
          "--point-format {} to store 0 to 255.",
          origin(), value, *points_, format_.number, las::extended_format_for(format_));
    }
    return static_cast<int16_t>(value);
  }

 private:
  const std::string* points_;
  laz::PointFormat format_;
};

/// Sets `classes[p]` for each polygon that `--class-from` gives a class.
void read_classes(const Plan& plan, const PolygonLayer& layer, const ClassCheck& check,
                  std::span<int16_t> classes, Warnings& warnings) {
  const Column& column = layer.columns.at(plan.class_from);
  std::set<std::string> values;
  for (size_t p = 0; p < column.size(); ++p) {
    if (column.nulls[p]) continue;
    const std::string text = column.text(p);
    const auto origin = [&] { return fmt::format("{}, feature {}", layer.path, layer.fids[p]); };
    if (!plan.class_map.empty()) {
      values.insert(text);
      const auto mapped = plan.class_map.find(text);
      if (mapped != plan.class_map.end()) classes[p] = check(mapped->second, origin);
      continue;
    }
    const double value = parse_number(text, false);
    if (std::isnan(value)) {
      throw Error(
          "{}: field '{}' holds '{}', which is not a class\n  Give texts their classes with "
          "--class-map, as in --class-map '{}=6'.",
          origin(), column.name, text, text);
    }
    classes[p] = check(value, origin);
  }

  for (const auto& entry : plan.class_map) {
    if (values.contains(entry.first)) continue;
    warnings.add(
        "{}: --class-map names '{}', which no polygon has in field '{}'\n  Its values are {}.",
        layer.path, entry.first, column.name, listed({values.begin(), values.end()}, 12));
  }
  const auto nulls = std::count(column.nulls.begin(), column.nulls.end(), true);
  if (nulls > 0 && plan.class_map.empty()) {
    warnings.add("{}: field '{}' is null for {}, whose points keep their class", layer.path,
                 column.name, counted(nulls, "polygon"));
  }
}

std::vector<Column> result_columns(const Plan& plan, const PolygonLayer& layer,
                                   Warnings& warnings) {
  std::vector<Column> columns;
  if (plan.verb == Verb::clip || plan.verb == Verb::ground) return columns;
  if (!plan.id.empty()) {
    const Column& ids = columns.emplace_back(layer.columns.at(plan.id));
    if (const auto nulls = std::count(ids.nulls.begin(), ids.nulls.end(), true);
        nulls > 0 && plan.verb == Verb::classify) {
      warnings.add(
          "{}: field '{}' is null for {}, whose points will look unmatched\n  Choose another --id.",
          layer.path, ids.name, counted(nulls, "polygon"));
    }
  } else if (!plan.edits_points()) {
    columns.push_back({.values = layer.fids, .nulls = std::vector<bool>(layer.fids.size())});
  }
  if (!columns.empty()) columns.front().name = id_name(plan);

  std::vector<Column> others;
  others.reserve(plan.fields.size() + 2);
  for (const std::string& field : plan.fields) others.push_back(layer.columns.at(field));
  // With a class to set and no column asked for, the records keep their length.
  if (plan.verb == Verb::classify && !(columns.empty() && others.empty())) {
    if (plan.nearest) others.push_back({.name = "polygon_distance", .kind = Column::Kind::measure});
    if (!plan.choice.terrain.empty())
      others.push_back({.name = "hag", .kind = Column::Kind::measure});
  }
  for (Column& column : others) {
    column.name = plan.prefix + column.name;
    const auto same = [&](const Column& c) {
      return lower_case(c.name) == lower_case(column.name);
    };
    if (std::ranges::any_of(columns, same)) {
      throw UsageError(
          "two new columns would be named '{}'\n  Name each --field once. To fill polygon_id from "
          "a field, use --id.",
          column.name);
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

}  // namespace

Results::Results(const Plan& plan, const PolygonLayer& layer, Warnings& warnings)
    : plan_(&plan),
      layer_(&layer),
      warnings_(&warnings),
      columns_(result_columns(plan, layer, warnings)) {}

las::Edits Results::lidar_edits(const std::string& points, laz::PointFormat format) const {
  const Plan& plan = *plan_;
  las::Edits edits{.columns = &columns_, .id_name = id_name(plan), .flags = plan.flags};
  if ((plan.flags & static_cast<uint8_t>(las::Flag::overlap)) != 0 && !format.extended()) {
    throw Error("{}: point format {} has no overlap flag\n  Use --point-format {}, which has.",
                points, format.number, las::extended_format_for(format));
  }
  static constexpr std::array<int16_t, 3> kGroundClasses{las::Edits::kKeepClass, kGroundClass, 1};
  if (plan.verb == Verb::ground) edits.classes = kGroundClasses;
  if (!plan.sets_classes()) return edits;

  edits.classes = columns_.prepared(fmt::format("classes to {}", format.max_class()), [&] {
    const ClassCheck check(points, format);
    const auto given = [&](std::optional<int> value, const char* flag) {
      return value ? check(*value, [&] { return flag; }) : las::Edits::kKeepClass;
    };
    std::vector<int16_t> classes(layer_->fids.size() + 1, given(plan.class_value, "--class"));
    classes.front() = given(plan.class_outside, "--class-outside");
    if (!plan.class_from.empty())
      read_classes(plan, *layer_, check, std::span(classes).subspan(1), *warnings_);
    return classes;
  });
  return edits;
}

}  // namespace pinpoly
