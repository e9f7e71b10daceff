// The attributes of points, for the commands that filter, total or colour by them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "support/text_pool.hpp"

namespace pinpoly {

struct Field {
  /// Delimited text has no types, so its fields are `untyped`.
  enum class Type : uint8_t { number, text, untyped, other };

  std::string name;
  Type type = Type::number;
};

/// Finds a field by its exact name, or else ignoring letter case, underscores and spaces.
std::optional<size_t> find_field(const std::vector<Field>& fields, std::string_view name);

/// Adds a field "z" for the geometries' heights, unless a column has that name.
void add_geometry_heights(std::vector<Field>& fields);

/// A chunk's values of one field, as dictionary-encoded text.
class Categories {
 public:
  /// The code of a missing value. The others count from 1, in the order of `names`.
  static constexpr uint32_t kMissing = 0;

  void clear();
  uint32_t code(std::string_view text);
  /// NaN is missing.
  uint32_t code(double number);

  std::vector<std::string> names;
  std::vector<uint32_t> codes;  ///< One for each point.

 private:
  TextPool by_text_;
  std::unordered_map<double, uint32_t> by_number_;
};

/// Parses a number, or returns NaN. Adds 1 to `faults` for text that is neither a number nor a
/// usual null marker, such as "NA".
double number_or_missing(std::string_view text, bool decimal_comma, size_t& faults) noexcept;

}  // namespace pinpoly
