#pragma once

#include "io/laz/coder/verdict.hpp"
#include "support/error.hpp"

namespace pinpoly::laz {

/// Compressed bytes that cannot be right. It gives the cause alone; the caller knows the place.
class Damage : public Error {
 public:
  using Error::Error;
};

/// Throws Damage that gives the reason.
void require_ok(DecodeStatus status);

}  // namespace pinpoly::laz
