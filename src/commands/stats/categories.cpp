#include "commands/stats/categories.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "support/error.hpp"

namespace pinpoly {

void CategoryNumbers::add_key(ValueType type, Form form) {
  if (!keys.empty()) pairs_.emplace_back();
  keys.emplace_back(type);
  forms.push_back(form);
}

void CategoryNumbers::number_bytes() {
  uint32_t code = 0;
  for (Datum byte = 0; byte < 256; ++byte) keys.front().encode({{byte}, {kValid}}, 1, &code);
  has_all_bytes = true;
}

size_t CategoryNumbers::size() const noexcept {
  if (!pairs_.empty()) return pairs_.back().size() + 1;
  return keys.empty() ? 1 : keys.front().size() + 1;
}

void CategoryNumbers::combine(std::span<const std::vector<uint32_t>> codes,
                              std::span<uint32_t> categories) {
  std::ranges::copy(codes.front(), categories.begin());
  Buffer<Datum> both(pairs_.empty() ? 0 : categories.size());
  for (size_t key = 1; key < keys.size(); ++key) {
    for (size_t i = 0; i < both.size(); ++i) both[i] = Datum{categories[i]} << 32 | codes[key][i];
    pairs_[key - 1].number(both, nullptr, categories.data());
  }
}

void CategoryNumbers::close() {
  for (stats::Dictionary& key : keys) key.close();
  paired_.clear();
  for (const stats::Numbering& pairs : pairs_) paired_.push_back(pairs.keys());
}

uint32_t CategoryNumbers::code(uint32_t category, size_t key) const noexcept {
  for (size_t last = paired_.size(); last > 0 && category != 0; --last) {
    const Datum both = paired_[last - 1][category];
    if (last == key) return static_cast<uint32_t>(both);
    category = static_cast<uint32_t>(both >> 32);
  }
  return category;
}

Column CategoryNumbers::column(size_t key, const std::string& name) const {
  const size_t count = keys[key].size() + 1;
  Column column{name, Column::Texts(), std::vector<bool>(count)};
  column.nulls[0] = true;
  const auto as = [&]<class T>(std::vector<T> values) {
    for (uint32_t i = 1; i < count; ++i) {
      const std::string text = keys[key].text(i);
      if constexpr (std::is_arithmetic_v<T>) {
        std::from_chars(text.data(), text.data() + text.size(), values[i]);
        if (fmt::format("{}", values[i]) != text || !std::isfinite(values[i] * 1.0)) return false;
      } else {
        values[i] = text;
      }
    }
    column.values = std::move(values);
    return true;
  };
  const Form form = forms[key];
  const bool may_be_numbers = form == Form::by_values || form == Form::boolean;
  if (!may_be_numbers || !(as(Column::Integers(count)) || as(Column::Reals(count))))
    as(Column::Texts(count));
  if (form == Form::boolean) column.kind = Column::Kind::boolean;
  if (form == Form::date) column.kind = Column::Kind::date;
  if (form == Form::time) column.kind = Column::Kind::date_time;
  return column;
}

}  // namespace pinpoly
