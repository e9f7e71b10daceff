#include "query/selection.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "io/points/parse.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using expr::Expression;
using FieldKind = expr::FieldName::Kind;

void add_condition(std::optional<Expression>& all, Expression one) {
  if (!all) return void(all = std::move(one));
  const expr::Place place = one.place;
  all = expr::stand_in(place.flag(), "?1 and ?2", {std::move(*all), std::move(one)});
}

Expression height_of(const Length& length) {
  Expression height = Expression::number(length.value);
  if (!length.unit) return height;
  height.kind = Expression::Kind::height;
  height.name = length.unit->name;
  return height;
}

std::optional<Expression> filter_of_flags(const FilterOptions& options) {
  std::optional<Expression> all;
  const auto add = [&](const char* flag, const std::string& text,
                       const std::vector<expr::FieldName>& fields) {
    std::vector<Expression> numbers;
    std::ranges::transform(fields, std::back_inserter(numbers),
                           [](const auto& field) { return Expression::number(field); });
    add_condition(all, expr::stand_in(flag, text, numbers));
  };
  const auto add_classes = [&](const char* flag, std::string_view pattern,
                               const std::vector<int>& classes) {
    const std::set distinct(classes.begin(), classes.end());
    if (!classes.empty())
      add(flag, fmt::format(fmt::runtime(pattern), fmt::join(distinct, ",")),
          {{FieldKind::classification, flag}});
  };
  add_classes("--only-class", "?1 in ({})", options.only_classes);
  add_classes("--ignore-class", "coalesce(?1 not in ({}), true)", options.ignored_classes);
  if (options.returns != Returns::all) {
    constexpr std::array kTests{"?1 = 1", "?1 = ?2", "?2 = 1"};
    add("--returns", kTests.at(static_cast<size_t>(options.returns)),
        {{FieldKind::named, "--returns", "return_number"},
         {FieldKind::named, "--returns", "number_of_returns"}});
  }
  if (options.drops_withheld)
    add("stats", "coalesce(?1 <= 0, true)", {{FieldKind::withheld, "stats", "withheld", true}});
  return all;
}

}  // namespace

Column heights_in(const PolygonLayer& layer, const std::string& name) {
  const Column& column = layer.columns.at(name);
  Column::Reals heights(column.size());
  for (size_t p = 0; p < column.size(); ++p) {
    if (column.nulls[p]) continue;
    heights[p] = parse_number(column.text(p), false);
    if (!std::isnan(heights[p])) continue;
    throw Error(
        "{}, feature {}: field '{}' holds '{}', which is not a height\n  Make it a number, or null "
        "for none.",
        layer.path, layer.fids[p], column.name, column.text(p));
  }
  return {column.name, std::move(heights), column.nulls};
}

Selection::Selection(FilterOptions own_options, const std::vector<LayerOptions>& own_layers)
    : options(std::move(own_options)), filter(filter_of_flags(options)) {
  for (const LayerOptions& layer : own_layers) {
    layers.push_back({layer});
    if (!layer.test.empty())
      layers.back().condition = expr::parse(layer.query.flag("match"), layer.test);
  }
  Layer& polygons = layers.front();
  if (!options.terrain.empty()) {
    height = Expression::number(
        {FieldKind::named, options.limits_heights() ? "a height range" : "--terrain", "hag"});
  } else if (options.limits_heights()) {
    height = Expression::number({FieldKind::height, "a height range"});
  }
  if (height && options.limits_heights()) {
    add_condition(filter,
                  expr::stand_in("--z-min", "?1 between ?2 and ?3",
                                 {*height, height_of(options.z_min.value_or(Length{-Box::kFar})),
                                  height_of(options.z_max.value_or(Length{Box::kFar}))}));
    for (const auto& [flag, name, test] :
         {std::tuple("--z-min-from", options.z_min_from, "coalesce(?1 >= ?2, true)"),
          std::tuple("--z-max-from", options.z_max_from, "coalesce(?1 <= ?2, true)")}) {
      if (name.empty()) continue;
      derived[flag] = [field = std::string(name)](const PolygonLayer& layer, Warnings&) {
        return heights_in(layer, field);
      };
      polygons.query.fields.push_back(name);
      add_condition(
          polygons.condition,
          expr::stand_in(flag, test, {*height, Expression::attribute(kPolygonLayer, flag)}));
    }
  }
  for (const std::string& text : options.conditions) {
    Expression condition = expr::parse("--filter", text);
    // Where a point gets every polygon, a condition on the polygon chooses among its pairs.
    const bool tests_pairs = polygons.match.overlap == Overlap::all &&
                             !polygons.query.path.empty() && condition.mentions(kPolygonLayer);
    add_condition(tests_pairs ? polygons.condition : filter, std::move(condition));
  }
  for (Layer& layer : layers) {
    layer.match.has_test = layer.condition.has_value();
    layer.query.takes_paths = layer.match.gives_reach() && !layer.only_areas;
    if (!layer.match.buffer_from.empty()) layer.query.fields.push_back(layer.match.buffer_from);
  }
}

size_t Selection::layer_of(const Expression& name) const {
  std::vector<std::string> names;
  for (size_t i = 0; i < layers.size(); ++i) {
    if (layers[i].query.path.empty()) continue;
    if (lower_case(layers[i].name) == lower_case(name.layer)) return i;
    names.push_back(layers[i].name);
  }
  name.place.refuse(
      fmt::format("there is no layer '{}'", name.layer),
      fmt::format("{}{}-p gives the layer 'polygon', and --with NAME=FILE any other.",
                  suggestion(name.layer, names),
                  names.empty() ? "" : fmt::format("The layers are {}. ", listed(names))));
}

}  // namespace pinpoly
