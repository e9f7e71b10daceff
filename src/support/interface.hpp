#pragma once

namespace pinpoly {

/// The base of each polymorphic class. It has a virtual destructor, and forbids copies.
class Interface {
 public:
  Interface() = default;
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;
};

}  // namespace pinpoly
