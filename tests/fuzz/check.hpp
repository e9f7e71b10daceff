#pragma once

#include <cstdlib>

#include "support/error.hpp"

namespace pinpoly {

inline void require(bool condition) {
  if (!condition) std::abort();
}

/// A parser may refuse its input, but only with an Error that says something.
template <class Parse>
void attempt(Parse parse) {
  try {
    parse();
  } catch (const Error& error) {
    require(*error.what() != '\0');
  }
}

}  // namespace pinpoly
