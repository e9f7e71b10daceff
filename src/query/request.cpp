#include "query/request.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace pinpoly {
namespace {

/// Calls `visit` with every part of every expression, and `set` with each rule's target, in the
/// order in which they are evaluated.
template <class Visit, class Set>
void walk_all(const Selection& selection, const Request& request, const Visit& visit,
              const Set& set) {
  const auto walk = [&](const std::optional<expr::Expression>& expression) {
    if (expression) expression->walk(visit);
  };
  walk(selection.filter);
  walk(selection.height);
  for (const Selection::Layer& layer : selection.layers) walk(layer.condition);
  for (const expr::Expression& expression : request.expressions) expression.walk(visit);
  for (const Rule& rule : request.rules) {
    rule.value.walk(visit);
    walk(rule.condition);
    set(rule.target);
  }
}

template <class Visit>
void walk_layer(const Selection& selection, const Request& request, size_t layer,
                const Visit& visit) {
  using enum expr::Expression::Kind;
  walk_all(
      selection, request,
      [&](const expr::Expression& part) {
        if ((part.kind == attribute || part.kind == shape) && selection.layer_of(part) == layer)
          visit(part);
      },
      [](const expr::FieldName&) {});
}

}  // namespace

bool is_height_above_terrain(const expr::FieldName& field, const Selection& selection) {
  return !selection.options.terrain.empty() && field.kind == expr::FieldName::Kind::named &&
         lower_case(field.name) == "hag";
}

std::vector<expr::FieldName> fields_named(const Selection& selection, const Request& request) {
  std::vector<expr::FieldName> all = request.fields;
  std::vector<std::string> targets;
  const auto add = [&](expr::FieldName field) {
    const auto known = std::ranges::find_if(all, [&](const auto& other) {
      return other.kind == field.kind && other.name == field.name;
    });
    field.optional |= std::ranges::count(targets, lower_case(field.name)) > 0;
    if (known == all.end()) {
      all.push_back(std::move(field));
    } else if (known->optional && !field.optional) {
      *known = std::move(field);
    }
  };
  walk_all(
      selection, request,
      [&](const expr::Expression& part) {
        if (part.kind != expr::Expression::Kind::field) return;
        add(is_height_above_terrain(part.field, selection)
                ? expr::FieldName{expr::FieldName::Kind::height, part.field.flag}
                : part.field);
      },
      [&](const expr::FieldName& target) {
        targets.push_back(lower_case(target.name));
        add(target);
      });
  return all;
}

std::vector<std::string> attributes_named(const Selection& selection, const Request& request,
                                          size_t layer) {
  std::vector<std::string> names = selection.layers[layer].query.fields;
  if (layer == 0) {
    names.insert(names.end(), request.attributes.begin(), request.attributes.end());
    names.push_back(request.group);
  }
  walk_layer(selection, request, layer, [&](const expr::Expression& part) {
    const bool is_derived = layer == 0 && (selection.derived.contains(part.name) ||
                                           request.derived.contains(part.name));
    if (part.kind == expr::Expression::Kind::attribute && !is_derived &&
        std::ranges::count(names, part.name) == 0)
      names.push_back(part.name);
  });
  std::erase(names, "");
  return names;
}

bool uses_layer(const Selection& selection, const Request& request, size_t layer) {
  bool used = false;
  walk_layer(selection, request, layer, [&](const expr::Expression&) { used = true; });
  return used;
}

}  // namespace pinpoly
