#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

namespace pinpoly {

/// One value for each polygon.
struct Column {
  using Integers = std::vector<int64_t>;
  using Reals = std::vector<double>;
  using Texts = std::vector<std::string>;  ///< UTF-8.

  std::string name;
  std::variant<Integers, Reals, Texts> values;
  /// One for each polygon. The value of a null is zero or empty.
  std::vector<bool> nulls;

  size_t size() const noexcept { return nulls.size(); }
  bool is_text() const noexcept { return std::holds_alternative<Texts>(values); }
  /// A real is written in the fewest digits that read back to it, and a null as nothing.
  std::string text(size_t polygon) const;
};

}  // namespace pinpoly
