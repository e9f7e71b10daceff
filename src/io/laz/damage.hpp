#pragma once

#include "support/error.hpp"

namespace pinpoly::laz {

/// Compressed bytes that cannot be right. It gives the cause alone; the caller knows the place.
class Damage : public Error {
 public:
  using Error::Error;
};

}  // namespace pinpoly::laz
