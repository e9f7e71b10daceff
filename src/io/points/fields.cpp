#include "io/points/fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "io/points/parse.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

std::string plain(std::string_view name) {
  std::string text = lower_case(name);
  std::erase_if(text, [](char c) { return c == '_' || c == ' '; });
  return text;
}

}  // namespace

std::optional<size_t> find_field(const std::vector<Field>& fields, std::string_view name) {
  auto found = std::ranges::find(fields, name, &Field::name);
  if (found == fields.end())
    found = std::ranges::find(fields, plain(name), [](const Field& f) { return plain(f.name); });
  return found == fields.end() ? std::nullopt : std::optional<size_t>(found - fields.begin());
}

void add_geometry_heights(std::vector<Field>& fields) {
  if (!find_field(fields, "z")) fields.push_back({"z"});
}

void Categories::clear() {
  names.clear();
  codes.clear();
  by_text_ = {};
  by_number_.clear();
}

uint32_t Categories::code(std::string_view text) {
  const uint32_t own = by_text_.number(text) + 1;
  if (own > names.size()) names.emplace_back(text);
  return own;
}

uint32_t Categories::code(double number) {
  if (std::isnan(number)) return kMissing;
  const auto [entry, fresh] = by_number_.try_emplace(number);
  if (fresh) entry->second = code(fmt::format("{}", number + 0.0));
  return entry->second;
}

double number_or_missing(std::string_view text, bool decimal_comma, size_t& faults) noexcept {
  const double number = parse_number(text, decimal_comma);
  if (!std::isnan(number)) return number;
  static constexpr std::array<std::string_view, 9> kMissing{"",    "\"\"", "NA",   "N/A", "nan",
                                                            "NaN", "NULL", "null", "\\N"};
  faults += std::ranges::find(kMissing, trimmed(text)) == kMissing.end() ? 1 : 0;
  return number;
}

}  // namespace pinpoly
