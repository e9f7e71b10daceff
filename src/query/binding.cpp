#include "query/binding.hpp"

#include <algorithm>
#include <charconv>

#include "support/text.hpp"

namespace pinpoly {
namespace {

std::optional<size_t> first_of(const std::vector<Field>& fields,
                               std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = find_field(fields, name)) return found;
  }
  return std::nullopt;
}

std::optional<size_t> look_for(const expr::FieldName& wanted, const std::vector<Field>& fields) {
  using enum expr::FieldName::Kind;
  if (wanted.kind == height) return find_height(fields);
  if (wanted.kind == classification) return first_of(fields, {"classification", "class"});
  if (wanted.kind == withheld && !find_field(fields, "return_number")) return std::nullopt;
  return first_of(
      fields, {wanted.name, lower_case(wanted.name) == "class" ? "classification"
                                                               : std::string_view(wanted.name)});
}

[[noreturn]] void refuse_missing(const expr::FieldName& wanted, const std::vector<Field>& fields,
                                 const std::string& file) {
  using enum expr::FieldName::Kind;
  const std::string mark = wanted.place.marked();
  if (lower_case(wanted.name) == "hag")
    throw UsageError(
        "{}: it has no field 'hag'{}\n  Give --terrain FILE.tif for heights above ground.", file,
        mark);
  std::vector<std::string> names;
  std::ranges::transform(fields, std::back_inserter(names), &Field::name);
  std::vector<std::string> spellings = names;
  if (find_field(fields, "classification")) spellings.emplace_back("class");
  const std::string what = wanted.kind == height ? "height"
                                                 : (wanted.kind == classification
                                                        ? "classification"
                                                        : fmt::format("field '{}'", wanted.name));
  throw Error("{}: it has no {}, which {} needs{}\n  {}Its fields are {}.", file, what, wanted.flag,
              mark,
              wanted.kind == height ? "Name it with --z. " : suggestion(wanted.name, spellings),
              listed(names));
}

/// As for `--x`, a column has a name, or a number from 1.
size_t find_column(const std::string& name, const std::string& flag,
                   const std::vector<Field>& fields, const std::string& file) {
  if (const auto found = find_field(fields, name)) return *found;
  size_t number = 0;
  const char* end = name.data() + name.size();
  if (std::from_chars(name.data(), end, number).ptr == end && number >= 1 &&
      number <= fields.size())
    return number - 1;
  refuse_missing({.flag = flag, .name = name}, fields, file);
}

}  // namespace

Binding::Binding(const Selection& selection, const Request& request, PointSource& own_source)
    : source(&own_source) {
  std::vector<expr::FieldName> names = fields_named(selection, request);
  const bool has_columns = std::ranges::any_of(
      selection.layers, [](const auto& layer) { return !layer.columns.empty(); });
  const std::vector<Field> all =
      names.empty() && !has_columns ? std::vector<Field>() : source->fields();
  const std::string& file = source->info().name;
  for (expr::FieldName& name : names) {
    const bool is_height =
        name.kind == expr::FieldName::Kind::height || lower_case(name.name) == "z";
    if (is_height && !selection.options.z.empty())
      name = {.flag = "--z", .name = selection.options.z, .optional = name.optional};
    const std::optional<size_t> field = fields.emplace_back(look_for(name, all));
    types.push_back(field ? std::optional(all[*field]) : std::nullopt);
    if (!field && name.optional) continue;
    if (!field) refuse_missing(name, all, file);
    if (all[*field].type == ValueType::other)
      throw Error("{}: field '{}' holds neither numbers nor text, which {} needs", file,
                  all[*field].name, name.flag);
    own_source.need(*field);
  }
  for (const Selection::Layer& layer : selection.layers) {
    std::optional<Coordinates>& own = coordinates.emplace_back();
    const ColumnChoice& choice = layer.columns;
    if (choice.empty()) continue;
    const auto column = [&](const std::string& name, const char* word) {
      const bool one = !choice.geometry.empty();
      const size_t field = find_column(one ? choice.geometry : name,
                                       layer.query.flag(one ? "geometry" : word), all, file);
      if (!one && (is_time(all[field].type) || all[field].type == ValueType::other))
        throw Error("{}: column '{}' holds no coordinate, which {} needs", file, all[field].name,
                    layer.query.flag(word));
      own_source.need(field);
      return field;
    };
    own = Coordinates{column(choice.x, "x"), column(choice.y, "y")};
  }
}

void Binding::attach(const Query& query, const std::string& crs, std::optional<int> point_format) {
  mappings.clear();
  targets.clear();
  for (const auto& matcher : query.matchers) mappings.push_back(&matcher->mapping(crs));
  for (const std::string& name : query.targets)
    targets.push_back(source->target(name, point_format));
  for (size_t i = 0; i < query.rules.size(); ++i) {
    const auto& constant = query.rules[i].constant;
    if (!constant) continue;
    const auto& [node, value] = *constant;
    uint64_t raw = 0;
    if (!targets[node.index].encode(value.first, value.second, node.b.type, raw))
      throw misfit(source->info().name, query, i, node.index, value.first, value.second,
                   node.b.type);
  }
}

Error Binding::misfit(const std::string& where, const Query& query, size_t rule, size_t target,
                      Datum value, uint8_t state, ValueType type) const {
  const Query::CompiledRule& own = query.rules[rule];
  const StoredNumber& field = targets[target];
  const AxisScale real = field.scaling.value_or(AxisScale());
  std::string way_out = "Choose the points with `where`.";
  if (field.stored < Stored::f32) {
    const auto end = [&](int64_t raw) {
      return field.scaling
                 ? fmt::format("{:.12g}", static_cast<double>(raw) * real.scale + real.offset)
                 : std::to_string(raw);
    };
    way_out = fmt::format("It holds {}numbers from {} to {}.", field.scaling ? "" : "whole ",
                          end(field.lowest()), end(field.highest()));
  }
  if (own.target == "classification" && field.bits < 8)
    way_out += " With --point-format 6 or higher it holds 0 to 255.";
  if (type == ValueType::real && field.is_whole()) way_out += " round() makes a number whole.";
  if (state != kValid)
    way_out =
        "Leave such points out with `where ... is not null`, or give them a value with coalesce().";
  return Error("{}: {} gives {}, which {} cannot hold{}\n  {}", where, own.place.flag(),
               state == kValid ? format_value(value, type) : "null", own.target, own.place.marked(),
               way_out);
}

}  // namespace pinpoly
