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

inline void require_usage(bool condition, const char* fault) {
  if (!condition) throw UsageError("{}", fault);
}

/// The program that read the output has stopped, as `head` does. No message is shown.
class ClosedPipe : public Error {
 public:
  ClosedPipe() : Error("the pipe was closed") {}
};

/// Two inputs cannot go into one output without a loss.
class Unmergeable : public Error {
 public:
  Unmergeable(std::string_view file, std::string_view lead, std::string_view reason,
              std::string_view way_out =
                  "Write a folder, which keeps the files apart, or run it on its own.")
      : Error("{}: it cannot be merged with {}: {}\n  {}", file, lead, reason, way_out) {}
};

/// Two inputs' rows cannot be merged as bytes, but their columns could be joined by name.
class OtherColumns : public Unmergeable {
 public:
  using Unmergeable::Unmergeable;
};

/// A value does not fit the type that its column's first rows suggested.
class WrongTypes : public Error {
 public:
  explicit WrongTypes(std::string_view file)
      : Error("{}: a column's type changes after its first rows", file) {}
};

/// The inputs together exceed a stated limit, so no single one of them is at fault.
class OverLimit : public Error {
 public:
  using Error::Error;
};

/// The GPU is missing, or a call to it failed. `--backend auto` may then use the CPU.
class GpuError : public Error {
 public:
  using Error::Error;
};

/// The GPU's memory, or the pinned memory for it, is taken. Less work at a time may still fit.
class GpuOutOfMemory : public GpuError {
 public:
  using GpuError::GpuError;
};

/// The GPU ran, and its answers differ from the CPU's. Nothing falls back from this error.
class WrongAnswer : public Error {
 public:
  using Error::Error;
};

}  // namespace pinpoly
