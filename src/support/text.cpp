#include "support/text.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace pinpoly {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string with_commas(uint64_t number) { return fmt::format("{}", fmt::group_digits(number)); }

std::string counted(uint64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(number), noun, number == 1 ? "" : "s");
}

std::string listed(const std::vector<std::string>& items, size_t most) {
  std::string text;
  for (size_t i = 0; i < std::min(items.size(), most); ++i) text += (i > 0 ? ", " : "") + items[i];
  if (items.size() > most) text += fmt::format(" and {} more", with_commas(items.size() - most));
  return text;
}

std::string fact(std::string_view label, std::string_view value) {
  return fmt::format("  {:<13} {}\n", label, value);
}

}  // namespace pinpoly
