#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace pinpoly {

/// A failure to show to the user. The first line names the file, the place and the cause; any
/// further line gives the way out.
class Error : public std::runtime_error {
 public:
  template <class... Args>
  explicit Error(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// The command line asks for something contradictory or unsupported, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// The GPU is missing, or refused some work.
class GpuError : public Error {
 public:
  using Error::Error;
};

}  // namespace pinpoly
