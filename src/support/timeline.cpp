#include "support/timeline.hpp"

#include <atomic>
#include <chrono>

namespace pinpoly {
namespace {

const auto kStart = std::chrono::steady_clock::now();
ProfilerRanges profiler;

int thread_number() {
  static std::atomic<int> threads{0};
  thread_local const int number = threads++;
  return number;
}

}  // namespace

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - kStart).count();
}

void Timeline::add(const Interval& interval) {
  const std::scoped_lock lock(mutex_);
  totals_[interval.stage] += interval.end - interval.begin;
  if (keep_intervals_) intervals_.push_back(interval);
}

std::map<std::string_view, double> Timeline::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

std::vector<Interval> Timeline::intervals() const {
  const std::scoped_lock lock(mutex_);
  return intervals_;
}

void set_profiler_ranges(ProfilerRanges ranges) { profiler = ranges; }

ProfilerRange::ProfilerRange(const char* name) {
  if (profiler.push != nullptr) profiler.push(name);
}

ProfilerRange::~ProfilerRange() {
  if (profiler.pop != nullptr) profiler.pop();
}

Stage::Stage(Timeline& timeline, const char* name, int64_t chunk)
    : range_(name),
      timeline_(&timeline),
      interval_{.stage = name, .track = thread_number(), .chunk = chunk, .begin = now()} {}

Stage::~Stage() {
  interval_.end = now();
  timeline_->add(interval_);
}

}  // namespace pinpoly
