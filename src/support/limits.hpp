#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace pinpoly {

/// What a container or a scheduler allows this process. Each is absent if there is no limit.
struct Limits {
  std::optional<size_t> cores;  ///< A quota, rounded up.
  std::optional<uint64_t> memory;

  /// Returns the tightest limits of the process's cgroup and its ancestors, in cgroups v1 or v2.
  /// `root` is a prefix for /proc and /sys.
  static Limits read(const std::string& root);
  static const Limits& own();
};

/// How many files this process may have open.
size_t open_file_limit() noexcept;

/// How many inputs or outputs one step of a batch may hold. Each has up to four files open, and
/// three steps hold some at once.
size_t most_open_at_once() noexcept;

}  // namespace pinpoly
