#pragma once

#include "io/laz/coder/decode_status.hpp"
#include "support/error.hpp"

namespace pinpoly::laz {

/// Corrupt compressed data. The message gives only the cause; the caller adds the file and place.
class Damage : public Error {
 public:
  using Error::Error;
};

/// Throws Damage with the reason, unless the status is `ok`.
void require_ok(DecodeStatus status);

}  // namespace pinpoly::laz
