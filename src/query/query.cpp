#include "query/query.hpp"

#include <algorithm>
#include <numeric>

#include "expr/compiler.hpp"

namespace pinpoly {

void unite(FieldList& all, const FieldList& other) {
  all.resize(other.size());
  for (size_t i = 0; i < other.size(); ++i) {
    std::optional<Field>& own = all[i];
    const std::optional<Field>& added = other[i];
    if (!own || !added) {
      if (!own) own = added;
      continue;
    }
    // Anything can be read as text, and a guess of text gives way to one of numbers or times.
    const auto guesses_text = [](const Field& field) {
      return field.untyped && field.type == ValueType::text;
    };
    ValueType otherwise = ValueType::text;
    if (guesses_text(*own) || guesses_text(*added))
      otherwise = guesses_text(*own) ? added->type : own->type;
    own->type = expr::Compiler::common_type(own->type, added->type).value_or(otherwise);
    own->inexact |= added->inexact || own->untyped != added->untyped;
    own->untyped &= added->untyped;
    own->is_byte &= added->is_byte;
  }
}

std::vector<int32_t> group_numbers(const Column& attribute) {
  std::vector<int32_t> order(attribute.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<int32_t> numbers(order.size());
  std::visit(
      [&](const auto& values) {
        const auto less = [&](int32_t a, int32_t b) {
          const auto is_null = [&](int32_t p) {
            // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
            return attribute.nulls[p] || values[p] != values[p];
          };
          return !is_null(a) && (is_null(b) || values[a] < values[b]);
        };
        std::ranges::sort(order, less);
        for (size_t i = 1; i < order.size(); ++i)
          numbers[order[i]] = numbers[order[i - 1]] + (less(order[i - 1], order[i]) ? 1 : 0);
      },
      attribute.values);
  return numbers;
}

}  // namespace pinpoly
