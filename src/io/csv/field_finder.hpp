#pragma once

#include <string_view>

namespace pinpoly::csv {

/// Picks two fields out of each row of a text, and counts them all.
class FieldFinder {
 public:
  struct Fields {
    std::string_view x;  ///< Empty if the row is too short.
    std::string_view y;
    size_t count = 0;
  };

  FieldFinder(std::string_view text, char separator, size_t x, size_t y) noexcept
      : text_(text), separator_(separator), x_(x), y_(y) {}

  /// `row` is a part of the text.
  Fields operator()(std::string_view row) const noexcept;

 private:
  bool find_unquoted(std::string_view row, Fields& fields) const noexcept;

  std::string_view text_;
  char separator_;
  size_t x_;
  size_t y_;
};

}  // namespace pinpoly::csv
