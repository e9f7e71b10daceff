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

std::string closest_name(std::string_view wrong, const std::vector<std::string>& names) {
  constexpr size_t kLongest = 64;
  const std::string a = lower_case(wrong.substr(0, kLongest));
  std::string best;
  size_t least = (a.size() + 2) / 3 + 1;
  for (const std::string& name : names) {
    // The edit distance, in which swapping two neighbours is one edit.
    const std::string b = lower_case(std::string_view(name).substr(0, kLongest));
    std::vector edits(a.size() + 1, std::vector<size_t>(b.size() + 1));
    for (size_t i = 0; i <= a.size(); ++i) {
      for (size_t j = 0; j <= b.size(); ++j) {
        size_t& own = edits[i][j] = i + j;
        if (i == 0 || j == 0) continue;
        own = std::min({edits[i - 1][j] + 1, edits[i][j - 1] + 1,
                        edits[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
        if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
          own = std::min(own, edits[i - 2][j - 2] + 1);
      }
    }
    if (edits.back().back() >= least) continue;
    least = edits.back().back();
    best = name;
  }
  return best;
}

std::string suggestion(std::string_view wrong, const std::vector<std::string>& names) {
  const std::string name = closest_name(wrong, names);
  return name.empty() ? "" : fmt::format("Did you mean '{}'? ", name);
}

std::string fact(std::string_view label, std::string_view value) {
  return fmt::format("  {:<13} {}\n", label, value);
}

}  // namespace pinpoly
