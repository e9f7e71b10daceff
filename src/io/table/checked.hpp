// Turns Arrow's statuses into errors.
#pragma once

#include <arrow/result.h>
#include <arrow/status.h>

#include <new>
#include <string_view>

#include "support/error.hpp"

namespace pinpoly::table {

/// What was being done, for a message.
struct Task {
  std::string_view file;
  bool writing = false;

  [[noreturn]] void fail(std::string_view cause) const {
    cause = cause.substr(0, cause.find('\n'));
    if (writing) throw Error("{}: cannot write it: {}", file, cause);
    throw Error(
        "{}: cannot read it: {}\n  It may be damaged or cut short. Copy it again from its source.",
        file, cause);
  }
  void operator()(const arrow::Status& status) const {
    if (status.IsOutOfMemory()) throw std::bad_alloc();
    if (!status.ok()) fail(status.message());
  }
  template <class T>
  T operator()(arrow::Result<T> result) const {
    (*this)(result.status());
    return std::move(result).ValueUnsafe();
  }
};

inline Task reading(std::string_view file) { return {file, false}; }
inline Task writing(std::string_view file) { return {file, true}; }

}  // namespace pinpoly::table
