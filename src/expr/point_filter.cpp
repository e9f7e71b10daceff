#include "expr/point_filter.hpp"

#include <algorithm>
#include <cmath>

#include "support/error.hpp"
#include "support/text.hpp"

namespace pinpoly::expr {
namespace {

using Kind = FieldName::Kind;

std::optional<size_t> first_of(const std::vector<Field>& fields,
                               std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    if (const auto found = find_field(fields, name)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::optional<size_t> bind(const FieldName& wanted, PointSource& source,
                           const FilterOptions& options) {
  if (wanted.kind == Kind::filtered_height) return std::nullopt;
  if (wanted.kind == Kind::height && !options.z.empty())
    return bind({Kind::named, "--z", options.z, wanted.optional}, source, options);
  const std::vector<Field> fields = source.fields();
  std::optional<size_t> field = find_field(fields, wanted.name);
  std::string what = fmt::format("field '{}'", wanted.name);
  if (wanted.kind == Kind::height) {
    field = first_of(fields, {"z", "height", "elevation", "elev", "ele", "altitude", "alt"});
    what = "height";
  } else if (wanted.kind == Kind::classification) {
    field = first_of(fields, {"classification", "class"});
    what = "classification";
  } else if (!field && lower_case(wanted.name) == "class") {
    field = find_field(fields, "classification");
  }
  const std::string& file = source.info().name;
  if (!field && wanted.optional) return std::nullopt;
  if (!field && lower_case(wanted.name) == "hag" && options.terrain.empty()) {
    throw UsageError(
        "{}: it has no field 'hag'\n  Give --terrain FILE.tif for heights above ground.", file);
  }
  if (!field) {
    std::vector<std::string> names;
    std::ranges::transform(fields, std::back_inserter(names), &Field::name);
    throw Error("{}: it has no {}, which {} needs\n  {}Its fields are {}.", file, what, wanted.flag,
                wanted.kind == Kind::height ? "Name it with --z. " : "", listed(names));
  }
  if (fields[*field].type == Field::Type::other) {
    throw Error("{}: field '{}' holds neither numbers nor text, which {} needs", file,
                fields[*field].name, wanted.flag);
  }
  source.need(*field);
  return field;
}

void read_numbers(const PointSource& source, const Chunk& chunk, size_t field, double* out,
                  FieldFaults& faults) {
  if (const size_t texts = source.read_numbers(chunk, field, out))
    faults[fmt::format("with text in '{}', which counts as missing",
                       source.fields()[field].name)] += texts;
}

PointFilter::PointFilter(const FilterOptions& options, PointSource& source)
    : rule{.by_class = !options.only_classes.empty() || !options.ignored_classes.empty(),
           .by_height = options.z_min || options.z_max || options.polygons_have_heights,
           .returns = options.returns,
           .admits_other_classes = options.only_classes.empty(),
           .lowest = options.z_min.value_or(-Box::kFar),
           .highest = options.z_max.value_or(Box::kFar)},
      source_(&source) {
  const auto use = [&](Filter::Operand operand, const FieldName& name) {
    fields[operand] = bind(name, source, options);
  };
  const bool only = !options.only_classes.empty();
  if (rule.by_class) {
    use(Filter::kClass, {Kind::classification, only ? "--only-class" : "--ignore-class"});
    for (int number = 0; number < 256; ++number) {
      if ((!only || std::ranges::count(options.only_classes, number) > 0) &&
          std::ranges::count(options.ignored_classes, number) == 0)
        rule.classes.put(number);
    }
  }
  if (rule.returns != Returns::all) {
    use(Filter::kReturnNumber, {Kind::named, "--returns", "return_number"});
    use(Filter::kReturnCount, {Kind::named, "--returns", "number_of_returns"});
  }
  if (rule.by_height || !options.terrain.empty())
    use(Filter::kHeight, {Kind::height, rule.by_height ? "a height range" : "--terrain"});
  // In a table that is not lidar, a column named "withheld" means something else.
  if (options.drops_withheld && find_field(source.fields(), "return_number"))
    use(Filter::kWithheld, {Kind::named, "stats", "withheld", true});
  rule.drops_withheld = fields[Filter::kWithheld].has_value();
}

void PointFilter::apply(const Chunk& chunk, const double* terrain, Selection& out,
                        FieldFaults& faults) const {
  const size_t count = chunk.points;
  std::array<double*, Filter::kOperands> values{};
  for (size_t operand = 0; operand < fields.size(); ++operand) {
    const std::optional<size_t> field = fields[operand];
    out.values[operand].resize(field ? count : 0);
    if (field)
      read_numbers(*source_, chunk, *field, values[operand] = out.values[operand].data(), faults);
  }
  out.left_out = 0;
  if (values == decltype(values){}) return;
  Buffer<double>& heights = out.values[Filter::kHeight];
  for (size_t i = 0; terrain != nullptr && i < count; ++i) heights[i] -= terrain[i];
  if (const auto none = std::ranges::count_if(heights, [](double z) { return std::isnan(z); })) {
    faults[terrain != nullptr ? "without a height above ground, as the terrain has no data there"
                              : kNoHeight] += none;
  }
  out.flags.resize(count);
  // Local copies tell the compiler that writing a flag cannot change the rule.
  const Filter filter = rule;
  uint8_t* flags = out.flags.data();
  for (size_t i = 0; i < count; ++i)
    flags[i] = filter.admits([&](Filter::Operand operand) { return values[operand][i]; }) ? 1 : 0;
  out.left_out = std::count(flags, flags + count, 0);
}

}  // namespace pinpoly::expr
