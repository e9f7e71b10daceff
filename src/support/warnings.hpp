#pragma once

#include <fmt/format.h>

#include <functional>
#include <mutex>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "support/error.hpp"

namespace pinpoly {

/// Collects a job's warnings for the report, and shows each as it first arrives. Thread-safe.
class Warnings {
 public:
  using Listener = std::function<void(const std::string&)>;

  /// With `strict`, `add` throws the warning as an Error.
  explicit Warnings(bool strict = false, Listener listener = {})
      : strict_(strict), listener_(std::move(listener)) {}

  template <class... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    std::string text = fmt::format(format, std::forward<Args>(args)...);
    if (strict_) throw Error("{}\n  This is a warning that --strict makes an error.", text);
    const std::scoped_lock lock(mutex_);
    if (!seen_.insert(text).second) return;
    if (listener_) listener_(text);
    all_.push_back(std::move(text));
  }

  std::vector<std::string> all() const {
    const std::scoped_lock lock(mutex_);
    return all_;
  }

 private:
  bool strict_;
  Listener listener_;
  mutable std::mutex mutex_;
  std::vector<std::string> all_;
  std::unordered_set<std::string> seen_;
};

}  // namespace pinpoly
