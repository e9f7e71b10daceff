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

  /// What the values were in the layer, where that says more than the way that they are held.
  /// Dates and times are held as ISO 8601 text.
  enum class Kind : uint8_t { plain, boolean, int16, int32, float32, date, time, date_time };

  std::string name;
  std::variant<Integers, Reals, Texts> values;
  /// One for each polygon. The value of a null is zero or empty.
  std::vector<bool> nulls;
  Kind kind = Kind::plain;

  size_t size() const noexcept { return nulls.size(); }
  bool is_text() const noexcept { return std::holds_alternative<Texts>(values); }
  /// A real is written in the fewest digits that read back to it, and a null as nothing.
  std::string text(size_t polygon) const;
};

/// Throws if a new column has the name of one that `file` has already, in any letter case.
void require_new_names(const std::string& file, const std::vector<std::string>& names,
                       const std::vector<Column>& columns);

}  // namespace pinpoly
