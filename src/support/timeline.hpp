// Where a job's time goes: totals for the report, and every interval for a trace.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

namespace pinpoly {

/// Seconds on a steady clock that starts with the process.
double now();

/// One stage's work on one chunk, on a host thread or a GPU stream.
struct Interval {
  std::string_view stage;  ///< A string literal.
  bool on_gpu = false;
  int track = 0;       ///< The thread's or stream's number.
  int64_t chunk = -1;  ///< -1 for work that belongs to no chunk.
  double begin = 0;
  double end = 0;
};

/// Thread-safe. Its memory is constant unless it keeps intervals.
class Timeline {
 public:
  explicit Timeline(bool keep_intervals = false) : keep_intervals_(keep_intervals) {}

  bool keeps_intervals() const noexcept { return keep_intervals_; }
  void add(const Interval& interval);
  /// Seconds in each stage, summed over threads.
  std::map<std::string_view, double> totals() const;
  std::vector<Interval> intervals() const;

 private:
  bool keep_intervals_;
  mutable std::mutex mutex_;
  std::map<std::string_view, double> totals_;
  std::vector<Interval> intervals_;
};

/// A profiler's markers. The CUDA module supplies NVTX's, so that `src` needs no CUDA header.
struct ProfilerRanges {
  void (*push)(const char* name) = nullptr;
  void (*pop)() = nullptr;
};

/// Call before any thread starts.
void set_profiler_ranges(ProfilerRanges ranges);

/// Marks its own lifetime for the profiler.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

/// Times its own lifetime as one stage on the calling thread, and marks it for the profiler.
class Stage {
 public:
  Stage(Timeline& timeline, const char* name, int64_t chunk = -1);
  ~Stage();

 private:
  ProfilerRange range_;
  Timeline* timeline_;
  Interval interval_;
};

}  // namespace pinpoly
