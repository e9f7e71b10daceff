#pragma once

#include <any>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "io/points/value.hpp"

namespace pinpoly {

/// An attribute of the polygon layer, with one value for each polygon. Or else a computed column,
/// which has a value for each record: those values are in `Matches`.
struct Column {
  using Integers = std::vector<int64_t>;
  using Reals = std::vector<double>;
  using Texts = std::vector<std::string>;  ///< UTF-8.

  /// The field's type in the layer, where that is narrower than the type of `values`. Dates and
  /// times are held as ISO 8601 text.
  enum class Kind : uint8_t { plain, boolean, int16, int32, float32, date, time, date_time };

  std::string name;
  std::variant<Integers, Reals, Texts> values;
  /// One for each polygon. The value of a null is zero or empty.
  std::vector<bool> nulls;
  Kind kind = Kind::plain;
  bool untyped = false;  ///< As for a Field.
  std::optional<ValueType> computed;
  /// All texts that a computed column can hold, if they are known beforehand.
  std::optional<Texts> possible_texts;

  size_t size() const noexcept { return nulls.size(); }

  bool is_text() const noexcept { return std::holds_alternative<Texts>(values); }
  /// Formats a value: a real in the fewest digits that round-trip, and a null as empty text.
  std::string text(size_t polygon) const;
};

/// The columns that a job adds, the computed ones last, with a cache of each format's encoding of
/// them. Thread-safe.
class NewColumns {
 public:
  explicit NewColumns(std::vector<Column> columns = {}) : columns_(std::move(columns)) {}

  const std::vector<Column>& all() const noexcept { return columns_; }
  /// Returns the cached result of `make()` for this key, and computes it on first use.
  template <class Make>
  const auto& prepared(const std::string& key, Make make) const {
    const std::scoped_lock lock(mutex_);
    std::any& form = forms_[key];
    if (!form.has_value()) form = make();
    return std::any_cast<const decltype(make())&>(form);
  }

 private:
  std::vector<Column> columns_;
  mutable std::mutex mutex_;
  mutable std::map<std::string, std::any> forms_;
};

/// Throws if a new column has the name of one that `file` has already, in any letter case.
void require_new_names(const std::string& file, const std::vector<std::string>& names,
                       const std::vector<Column>& columns);

}  // namespace pinpoly
