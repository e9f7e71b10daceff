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

/// Whoever was reading the output has stopped, as `head` does. That needs no message.
class ClosedPipe : public Error {
 public:
  ClosedPipe() : Error("the pipe was closed") {}
};

/// Two inputs cannot go into one output without a loss.
class Unmergeable : public Error {
 public:
  Unmergeable(std::string_view file, std::string_view lead, std::string_view reason)
      : Error(
            "{}: it cannot be merged with {}: {}\n  Write a folder, which keeps the files apart, "
            "or run it on its own.",
            file, lead, reason) {}
};

/// The GPU is missing, or refused some work.
class GpuError : public Error {
 public:
  using Error::Error;
};

}  // namespace pinpoly
