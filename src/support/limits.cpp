#include "support/limits.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace pinpoly {
namespace {

namespace fs = std::filesystem;

template <class T>
void tighten(std::optional<T>& limit, int64_t value) {
  constexpr int64_t kUnlimited = int64_t{1} << 62;  // cgroups v1 writes a huge number for none.
  if (value > 0 && value < kUnlimited) limit = std::min<T>(limit.value_or(value), value);
}

/// "max" and a missing file give 0.
int64_t number_in(const fs::path& file) {
  int64_t number = 0;
  std::ifstream(file) >> number;
  return number;
}

void read_group(const fs::path& folder, Limits& limits) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(std::ifstream(folder / "cpu.max") >> quota >> period)) {
    quota = number_in(folder / "cpu.cfs_quota_us");
    period = number_in(folder / "cpu.cfs_period_us");
  }
  if (quota > 0 && period > 0) tighten(limits.cores, (quota + period - 1) / period);
  for (const char* name : {"memory.max", "memory.high", "memory.limit_in_bytes"})
    tighten(limits.memory, number_in(folder / name));
}

}  // namespace

Limits Limits::read(const std::string& root) {
  Limits limits;
  std::ifstream groups(root + "/proc/self/cgroup");
  // Each line is NUMBER:CONTROLLERS:PATH. Version 2 names no controllers.
  for (std::string number, controllers, path; std::getline(groups, number, ':') &&
                                              std::getline(groups, controllers, ':') &&
                                              std::getline(groups, path);) {
    fs::path folder = fs::path(root + "/sys/fs/cgroup") / controllers;
    read_group(folder, limits);
    for (const fs::path& step : fs::path(path).relative_path()) read_group(folder /= step, limits);
  }
  return limits;
}

const Limits& Limits::own() {
  static const Limits kOwn = read("");
  return kOwn;
}

size_t open_file_limit() noexcept {
  rlimit files{};
  return getrlimit(RLIMIT_NOFILE, &files) == 0 ? std::min<rlim_t>(files.rlim_cur, INT32_MAX) : 256;
}

size_t most_open_at_once() noexcept {
  constexpr size_t kForOthers = 16;
  return (std::max<size_t>(open_file_limit(), kForOthers + 12) - kForOthers) / 12;
}

}  // namespace pinpoly
