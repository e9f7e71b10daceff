#pragma once

#include "expr/syntax.hpp"

namespace pinpoly::expr {

struct Token {
  enum class Kind : uint8_t { end, word, quoted_name, text, number, symbol };

  Kind kind = Kind::end;
  std::string text;  ///< Without its quotes.
  Place place;
};

/// Divides a flag's value into tokens. The last is of Kind::end. Throws UsageError.
std::vector<Token> tokens_of(const std::shared_ptr<const Place::Source>& source,
                             std::string_view text);

}  // namespace pinpoly::expr
