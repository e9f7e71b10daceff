#include "jobs/point_filter.hpp"

#include <algorithm>
#include <cmath>

#include "support/text.hpp"

namespace pinpoly {
namespace {

std::optional<size_t> first_of(const PointSource& source,
                               std::initializer_list<const char*> names) {
  const std::vector<Field> fields = source.fields();
  for (const char* name : names) {
    if (const auto found = find_field(fields, name)) return found;
  }
  return std::nullopt;
}

size_t needed(PointSource& source, std::optional<size_t> field, const std::string& wanted,
              std::string_view flag, std::string_view remedy = "") {
  const std::vector<Field> fields = source.fields();
  if (!field) {
    std::vector<std::string> names;
    std::ranges::transform(fields, std::back_inserter(names), &Field::name);
    throw Error("{}: it has no {}, which {} needs\n  {}Its fields are {}.", source.info().name,
                wanted, flag, remedy, listed(names));
  }
  if (fields[*field].type == Field::Type::other) {
    throw Error("{}: field '{}' holds neither numbers nor text, which {} needs", source.info().name,
                fields[*field].name, flag);
  }
  source.need(*field);
  return *field;
}

}  // namespace

size_t require_field(PointSource& source, const std::string& name, std::string_view flag) {
  auto field = find_field(source.fields(), name);
  if (!field && lower_case(name) == "class") field = first_of(source, {"classification"});
  return needed(source, field, fmt::format("field '{}'", name), flag);
}

std::optional<size_t> find_height_field(const PointSource& source, const Plan& plan) {
  if (!plan.choice.z.empty()) return find_field(source.fields(), plan.choice.z);
  return first_of(source, {"z", "height", "elevation", "elev", "ele", "altitude", "alt"});
}

size_t height_field(PointSource& source, const Plan& plan, std::string_view flag) {
  if (!plan.choice.z.empty()) return require_field(source, plan.choice.z, "--z");
  return needed(source, find_height_field(source, plan), "height", flag, "Name it with --z. ");
}

std::optional<size_t> find_class_field(const PointSource& source) {
  return first_of(source, {"classification", "class"});
}

size_t class_field(PointSource& source, std::string_view flag) {
  return needed(source, find_class_field(source), "classification", flag);
}

void read_numbers(const PointSource& source, const Chunk& chunk, size_t field, double* out,
                  FieldFaults& faults) {
  if (const size_t texts = source.read_numbers(chunk, field, out))
    faults[fmt::format("with text in '{}', which counts as missing",
                       source.fields()[field].name)] += texts;
}

PointFilter::PointFilter(const Plan& plan, PointSource& source)
    : choice_(&plan.choice), source_(&source) {
  const PointChoice& choice = plan.choice;
  if (!choice.only_classes.empty() || !choice.ignored_classes.empty()) {
    fields_.classification =
        class_field(source, choice.only_classes.empty() ? "--ignore-class" : "--only-class");
    classes_.fill(choice.only_classes.empty());
    for (const int number : choice.only_classes) classes_[number] = true;
    for (const int number : choice.ignored_classes) classes_[number] = false;
  }
  if (choice.returns) {
    fields_.return_number = require_field(source, "return_number", "--returns");
    fields_.returns = require_field(source, "number_of_returns", "--returns");
  }
  if (choice.has_range() || !choice.terrain.empty())
    fields_.height =
        height_field(source, plan, choice.has_range() ? "a height range" : "--terrain");
  // In a table that is not lidar, a column of this name means something else.
  if (choice.drops_withheld && first_of(source, {"withheld"}) &&
      first_of(source, {"return_number"}))
    fields_.withheld = require_field(source, "withheld", "stats");
}

void PointFilter::apply(const Chunk& chunk, Chosen& chosen, FieldFaults& faults) const {
  chosen.left_out = 0;
  if (chunk.skipped ||
      !(fields_.classification || fields_.return_number || fields_.height || fields_.withheld))
    return;
  const size_t count = chunk.points;
  chosen.flags.resize(count);
  chosen.heights.resize(count);
  chosen.scratch.resize(count);
  uint8_t* flags = chosen.flags.data();
  std::fill_n(flags, count, 1);
  const auto keep_if = [&](size_t field, double* values, auto wanted) {
    read_numbers(*source_, chunk, field, values, faults);
    for (size_t i = 0; i < count; ++i) flags[i] &= wanted(values[i], i) ? 1 : 0;
  };

  if (fields_.withheld)
    keep_if(*fields_.withheld, chosen.scratch.data(),
            [](double flag, size_t) { return !(flag > 0); });
  if (fields_.classification) {
    keep_if(*fields_.classification, chosen.scratch.data(), [&](double number, size_t) {
      const bool is_class = number >= 0 && number < 256 && number == static_cast<int>(number);
      return is_class ? classes_[static_cast<size_t>(number)] : choice_->only_classes.empty();
    });
  }
  if (fields_.return_number && fields_.returns) {
    const double* totals = chosen.heights.data();
    read_numbers(*source_, chunk, *fields_.returns, chosen.heights.data(), faults);
    keep_if(*fields_.return_number, chosen.scratch.data(),
            [&, which = choice_->returns](double number, size_t i) {
              if (which == Returns::first) return number == 1;
              return which == Returns::last ? number == totals[i] : totals[i] == 1;
            });
  }
  if (fields_.height) {
    const double low = choice_->z_min.value_or(-Box::kFar);
    const double high = choice_->z_max.value_or(Box::kFar);
    double* heights = chosen.heights.data();
    read_numbers(*source_, chunk, *fields_.height, heights, faults);
    const bool relative = !choice_->terrain.empty();
    for (size_t i = 0; relative && i < count; ++i) heights[i] -= chosen.terrain[i];
    for (size_t i = 0; choice_->has_range() && i < count; ++i)
      flags[i] &= heights[i] >= low && heights[i] <= high ? 1 : 0;
    if (const auto none =
            std::ranges::count_if(chosen.heights, [](double z) { return std::isnan(z); }))
      faults[relative ? "without a height above ground, as the terrain has no data there"
                      : kNoHeight] += none;
  }
  chosen.left_out = std::count(flags, flags + count, 0);
}

}  // namespace pinpoly
