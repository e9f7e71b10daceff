#include "query/builder.hpp"

#include <algorithm>

#include "support/text.hpp"

namespace pinpoly {
namespace {

using expr::Op;
using expr::Term;

ValueType type_of(const Column& column) {
  if (column.kind == Column::Kind::date) return ValueType::date;
  if (column.kind == Column::Kind::date_time) return ValueType::time;
  if (column.kind == Column::Kind::boolean) return ValueType::boolean;
  const auto* texts = std::get_if<Column::Texts>(&column.values);
  if (texts == nullptr)
    return std::holds_alternative<Column::Reals>(column.values) ? ValueType::real
                                                                : ValueType::integer;
  if (!column.untyped) return ValueType::text;
  return guess_type(std::vector<std::string_view>(texts->begin(), texts->end()), true, false);
}

/// An attribute's values in its own type, or if it is text in any type, after one for no shape.
Values table_of(const Column& column, ValueType type) {
  Values table{Buffer<Datum>(column.size() + 1, 0), Buffer<uint8_t>(column.size() + 1, kNull)};
  for (size_t p = 0; p < column.size(); ++p) {
    Datum& datum = table.data[p + 1];
    uint8_t& state = table.states[p + 1] = column.nulls[p] ? kNull : kValid;
    if (const auto* integers = std::get_if<Column::Integers>(&column.values))
      datum = (*integers)[p];
    if (const auto* reals = std::get_if<Column::Reals>(&column.values)) {
      datum = datum_of((*reals)[p]);
      if (std::isnan((*reals)[p])) state = kNull;
    }
    if (const auto* texts = std::get_if<Column::Texts>(&column.values);
        texts != nullptr && state == kValid) {
      datum = datum_of((*texts)[p]);
      if (type != ValueType::text || (column.untyped && (*texts)[p].empty()))
        state = parse_value((*texts)[p], type == ValueType::text ? ValueType::real : type, false,
                            datum);
    }
  }
  return table;
}

}  // namespace

QueryBuilder::QueryBuilder(const Selection& selection, const Request& request,
                           std::vector<const PolygonLayer*> layers, FieldList fields, bool lidar,
                           std::function<Unit()> height_unit, Warnings& warnings)
    : selection_(selection),
      request_(request),
      layers_(std::move(layers)),
      names_(fields_named(selection, request)),
      fields_(std::move(fields)),
      lidar_(lidar),
      height_unit_(std::move(height_unit)) {
  fields_.resize(names_.size());
  query_->layers = layers_.size();
  query_->plane = request.plane;
  for (uint32_t i = 0; i < layers_.size(); ++i) graph().set_shapes(i, layers_[i]->fids.size());
  for (const DerivedAttributes* all : {&selection.derived, &request.derived}) {
    for (const auto& [name, derive] : *all) derived_[name] = derive(*layers_.front(), warnings);
  }
  if (!request.group.empty())
    query_->groups = group_numbers(layers_.front()->columns.at(request.group));
  select();
  for (size_t i = 0; i < request.fields.size(); ++i) {
    const expr::Expression number = expr::Expression::number(request.fields[i]);
    fill_column(i, compiler_.widened(compiler_.number(number), ValueType::real), number.place);
  }
}

void QueryBuilder::select() {
  Query& query = *query_;
  const Selection::Layer& polygons = selection_.layers.front();
  const std::optional<expr::Expression>& filter = selection_.filter;
  const expr::Place place = filter ? filter->place : expr::Place();
  query.stores_polygon = request_.polygons && (polygons.condition || polygons.match.nearest ||
                                               !layers_.front()->paths.empty());
  query.has_distances = query.stores_polygon && polygons.match.nearest;
  query.finds_polygon = query.stores_polygon || uses_layer(selection_, request_, 0);
  query.by_pairs = request_.polygons && polygons.match.overlap == Overlap::all &&
                   (request_.repeats_points || query.finds_polygon || !query.groups.empty());

  if (filter) chosen_ = compiler_.condition(*filter);
  if (filter) {
    query.filters = true;
    for_points_.push_back(effect(Op::store, chosen_, query_output::kChosen, 0, place));
  }
  // A point that is not chosen has no polygon, whatever the filter saw of it.
  if (query.finds_polygon) shapes_[0] = polygon_ = find(0, chosen_, place);
  if (query.stores_polygon)
    for_points_.push_back(effect(Op::store, shapes_[0], query_output::kPolygon, -1, place));
  if (query.has_distances)
    for_points_.push_back(effect(Op::store,
                                 compiler_.apply(Op::distance, ValueType::real, shapes_[0]),
                                 query_output::kDistance, 0, place));
  if (const auto& height = selection_.height)
    for_points_.push_back(effect(Op::tally,
                                 compiler_.negated(compiler_.present(compiler_.value(*height))), 0,
                                 Query::kHeightless, place));
  Term in_any;
  for (size_t layer = 1; layer < layers_.size(); ++layer) {
    const Term inside = compiler_.present(shape_in(layer, place));
    in_any = compiler_.either(in_any, inside);
    for_points_.push_back(
        effect(Op::tally, inside, 0, static_cast<int64_t>(Query::kFirstLayer + layer), place));
  }
  if (query.matches_by_layers())
    for_points_.push_back(
        effect(Op::tally, compiler_.both(chosen_, in_any), 0, Query::kInAnyLayer, place));
  if (query.by_pairs) shapes_ = {{0, graph().add({Op::given, ValueType::integer})}};
}

Term QueryBuilder::effect(Op op, Term value, uint32_t index, int64_t constant,
                          const expr::Place& place) {
  return graph().add({.op = op,
                      .type = ValueType::null,
                      .a = value,
                      .index = index,
                      .constant = constant,
                      .site = graph().site(place)});
}

std::optional<size_t> QueryBuilder::position_of(const expr::FieldName& name) const {
  const auto own = std::ranges::find_if(names_, [&](const auto& other) {
    return other.kind == name.kind && other.name == name.name;
  });
  if (own == names_.end()) return std::nullopt;
  const std::optional<Field>& field = fields_[own - names_.begin()];
  if (!field || !lidar_) return field ? std::optional<size_t>(own - names_.begin()) : std::nullopt;
  return std::ranges::find_if(
             fields_, [&](const auto& other) { return other && other->name == field->name; }) -
         fields_.begin();
}

const Field* QueryBuilder::field(const expr::FieldName& name) const {
  const std::optional<size_t> position = position_of(name);
  return position ? &fields_[*position].value() : nullptr;
}

std::string QueryBuilder::key_of(const expr::FieldName& name) const {
  const Field* own = field(name);
  return lower_case(own != nullptr ? own->name : name.name);
}

void QueryBuilder::require_unmoved(const expr::Place& place) const {
  if (moved_)
    place.refuse(fmt::format("this depends on the position, which the rule '{}' has changed",
                             moved_->text()),
                 "Put that rule last.");
}

Term QueryBuilder::read_field(const expr::FieldName& name, expr::Wish wish, bool for_flag) {
  if (const auto set = set_.find(key_of(name)); set != set_.end()) return set->second;
  const std::optional<size_t> position = position_of(name);
  if (!position) return graph().null(ValueType::null);
  const Field& own = fields_[*position].value();
  ValueType type = wish.type_for(own.type, own.untyped);
  if (for_flag && (wish.type == ValueType::text || !is_number(type) || own.inexact))
    type = wish.type;
  auto& loads = query_->loads;
  const auto known = std::ranges::find_if(
      loads, [&](const auto& load) { return load.field == *position && load.type == type; });
  const auto index = static_cast<uint32_t>(known - loads.begin());
  if (known == loads.end()) loads.push_back({*position, type});
  return graph().add({.op = Op::load, .type = type, .index = index});
}

Term QueryBuilder::read_attribute(const expr::Expression& name, expr::Wish wish) {
  const size_t layer = selection_.layer_of(name);
  const auto made = layer == 0 ? derived_.find(name.name) : derived_.end();
  const Column& column =
      made != derived_.end() ? made->second : layers_[layer]->columns.at(name.name);
  const ValueType type = wish.type_for(type_of(column), column.untyped && column.is_text());
  const auto [table, is_new] = tables_.try_emplace({layer, name.name, type});
  if (is_new) table->second = graph().table(table_of(column, type));
  return graph().add({.op = Op::lookup,
                      .type = type,
                      .a = shape_in(layer, name.place),
                      .constant = table->second});
}

Term QueryBuilder::find(size_t layer, Term wanted, const expr::Place& place) {
  if (layer == 0 && !request_.polygons)
    place.refuse("this command gives points no polygon", "Name the layer with --with.");
  const std::optional<expr::Expression>& condition = selection_.layers[layer].condition;
  testing_.push_back(layer);
  const Term test = condition ? compiler_.condition(*condition) : Term();
  testing_.pop_back();
  return graph().add({.op = Op::find,
                      .type = ValueType::integer,
                      .a = test,
                      .c = wanted,
                      .index = static_cast<uint32_t>(layer),
                      .site = graph().site(condition ? condition->place : place)});
}

Term QueryBuilder::shape_in(size_t layer, const expr::Place& place) {
  require_unmoved(place);
  if (!testing_.empty() && testing_.back() == layer)
    return graph().add(
        {.op = Op::candidate, .type = ValueType::integer, .index = static_cast<uint32_t>(layer)});
  if (std::ranges::count(testing_, layer) > 0)
    place.refuse("this layer's own condition depends on the condition that names it here");
  if (const auto known = shapes_.find(layer); known != shapes_.end()) return known->second;
  const Term shape = find(layer, {}, place);
  return shapes_[layer] = shape;
}

Term QueryBuilder::resolve(const expr::Expression& name, expr::Wish wish) {
  if (name.kind == expr::Expression::Kind::attribute) return read_attribute(name, wish);
  if (name.kind == expr::Expression::Kind::height) {
    const Length length{real_of(name.value), Unit::named(name.name)};
    return graph().constant(ValueType::real, datum_of(length.in(height_unit_())));
  }
  if (name.kind == expr::Expression::Kind::shape) {
    const size_t layer = selection_.layer_of(name);
    const Selection::Layer& own = selection_.layers[layer];
    if (name.name == "inside") return compiler_.present(shape_in(layer, name.place));
    if (!own.match.nearest)
      name.place.refuse("a distance needs a limit",
                        fmt::format("Give it with {} METRES.", own.query.flag("nearest")));
    return compiler_.apply(Op::distance, ValueType::real, shape_in(layer, name.place));
  }
  if (!is_height_above_terrain(name.field, selection_) || set_.contains("hag"))
    return read_field(name.field, wish, name.type != ValueType::null);
  require_unmoved(name.place);
  const Term height = read_field({expr::FieldName::Kind::height}, {ValueType::real, true}, true);
  return compiler_.arithmetic('-', height, graph().add({Op::ground, ValueType::real}));
}

void QueryBuilder::apply(const Rule& rule) {
  const Field* own = field(rule.target);
  const std::string key = key_of(rule.target);
  const bool edits = own != nullptr || (lidar_ && is_standard_lidar_field(rule.target.name));
  if (edits && !lidar_)
    rule.target.place.refuse("the table already has this column",
                             "A table's own columns never change. Name a new one.");
  if (edits && query_->by_pairs)
    rule.target.place.refuse("a point's own field cannot be set under --overlap all",
                             "Name a new field.");

  Term old = read_field(rule.target, {}, false);
  Term value = edits ? compiler_.number(rule.value) : compiler_.value(rule.value, old.type);
  const Term condition =
      compiler_.both(rule.for_unchosen ? Term() : chosen_,
                     rule.condition ? compiler_.condition(*rule.condition) : Term());
  auto type = edits ? std::optional(old.type == ValueType::null ? ValueType::real : old.type)
                    : expr::Compiler::common_type(old.type, value.type);
  if (!type)
    rule.value.place.refuse(fmt::format("this is {}, but an earlier rule has made '{}' {}",
                                        describe(value.type), rule.target.name,
                                        describe(old.type)));
  old = compiler_.widened(old, *type);
  if (!edits) value = compiler_.widened(value, *type);

  std::vector<std::string>& targets = query_->targets;
  const std::string name = own != nullptr ? own->name : rule.target.name;
  if (edits && std::ranges::count(targets, name) == 0) targets.push_back(name);
  const expr::Graph::Node node{
      .op = Op::assign,
      .type = *type,
      .a = old,
      .b = value,
      .c = condition ? condition : compiler_.truth(true),
      .index = edits ? static_cast<uint32_t>(std::ranges::find(targets, name) - targets.begin())
                     : expr::kNoTarget,
      .constant = static_cast<int64_t>(query_->rule_tally(query_->rules.size())),
      .site = graph().site(rule.place)};
  query_->rules.push_back({rule.place, name, !edits});
  if (const auto constant = graph().value_of(value); constant && edits)
    query_->rules.back().constant = {node, *constant};
  for_command_.push_back(set_[key] = graph().add(node));

  if (edits && (key == "x" || key == "y")) moved_ = rule.place;
  // A layer's condition sees the new value. The polygon stays the one that the point came with.
  std::erase_if(shapes_, [](const auto& entry) { return entry.first != 0; });
  if (edits) return;
  const auto known = std::ranges::find(
      new_fields_, key, [](const NewField& field) { return lower_case(field.name.name); });
  (known != new_fields_.end() ? *known : new_fields_.emplace_back(NewField{rule.target})).value =
      set_[key];
}

void QueryBuilder::fill_column(size_t column, Term value, const expr::Place& place) {
  reserve_column(column);
  const Datum null = value.type == ValueType::real
                         ? datum_of(std::numeric_limits<double>::quiet_NaN())
                         : Query::kNullInteger;
  for_command_.push_back(
      effect(Op::store, value, query_output::kFirstColumn + column, null, place));
}

size_t QueryBuilder::add_values(Term value, const expr::Place& place) {
  values_.emplace_back(value, place);
  return query_->values++;
}

std::unique_ptr<Query> QueryBuilder::finish() && {
  Query& query = *query_;
  for (size_t i = 0; i < values_.size(); ++i)
    for_command_.push_back(effect(Op::store, values_[i].first,
                                  query_output::kFirstColumn + query.columns + i, 0,
                                  values_[i].second));
  if (!query.by_pairs)
    std::ranges::move(std::exchange(for_command_, {}), std::back_inserter(for_points_));
  query.for_points = graph().emit(for_points_, query.program);
  query.for_pairs = graph().emit(for_command_, query.program);
  if (query.by_pairs && polygon_) query.for_matches = graph().emit({&polygon_, 1}, query.program);
  for (const expr::Instruction& step : query.program.code) {
    if (step.op == Op::load) query.loads[step.index].used = true;
  }
  return std::move(query_);
}

}  // namespace pinpoly
