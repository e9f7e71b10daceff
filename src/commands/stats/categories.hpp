#pragma once

#include <deque>

#include "io/points/column.hpp"
#include "stats/numbering.hpp"

namespace pinpoly {

/// Numbers the combinations of the values of `--by` that occur. Category 0 has null for every key.
class CategoryNumbers {
 public:
  /// How a key's column is typed. The first two are the codes in a .totals file of version 1.
  enum class Form : uint8_t { by_values, text, boolean, date, time };

  void add_key(ValueType type, Form form);
  /// Numbers the values 0 to 255 of the only key as 1 to 256, as a GPU does by itself.
  void number_bytes();

  /// Given each key's codes, writes the categories.  Thread-safe.
  void combine(std::span<const std::vector<uint32_t>> codes, std::span<uint32_t> categories);

  /// The number of categories, with 0. Thread-safe.
  size_t size() const noexcept;

  /// Call after the last `combine`, and before the rest.
  void close();
  uint32_t code(uint32_t category, size_t key) const noexcept;
  /// A key's value for each of its codes. They are numbers if printing those gives the same texts.
  Column column(size_t key, const std::string& name) const;

  std::deque<stats::Dictionary> keys;
  std::vector<Form> forms;
  bool has_all_bytes = false;

 private:
  /// Each further key is paired with the number of those before it.
  std::deque<stats::Numbering> pairs_;
  std::vector<std::vector<Datum>> paired_;
};

}  // namespace pinpoly
