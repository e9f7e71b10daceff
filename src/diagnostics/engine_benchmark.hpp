// Runs the engine alone, with no files, for `pinpoly bench` and `pinpoly doctor`.
#pragma once

#include <vector>

#include "backend/gpu.hpp"
#include "diagnostics/workloads.hpp"
#include "support/pages.hpp"

namespace pinpoly {

/// Random points and the CPU's answers to them. Each run on a GPU is checked against those
/// answers, and throws WrongAnswer if it differs. Rates are points a second.
class EngineBenchmark {
 public:
  /// `index` must outlive the benchmark.
  EngineBenchmark(const PolygonIndex& index, const std::vector<Box>& areas, size_t count,
                  PointCoding coding);

  size_t matched() const;
  /// On the threads of the current arena, over at most `most` points.
  double cpu_rate(size_t most = SIZE_MAX);
  double resident_rate(Gpu& gpu);
  /// From pinned memory to pinned memory, in chunks of `options.chunk_size`.
  double streamed_rate(Gpu& gpu, const GpuOptions& options);
  /// One streamed pass, as the device timed it. Taking the times slows the pass a little.
  std::vector<Interval> streamed_intervals(Gpu& gpu, const GpuOptions& options);

 private:
  double stream(Gpu& gpu, const GpuOptions& options, Timeline& timeline, int passes);
  void verify(const int32_t* ids, size_t first, size_t count, std::string_view who) const;

  const PolygonIndex* index_;
  size_t count_;
  PointCoding coding_;
  Pages points_;
  Pages answers_;
};

/// How the GPU's intervals overlap, in seconds.
struct Concurrency {
  double span = 0;       ///< From the first start to the last end.
  double uploading = 0;  ///< While at least one upload ran.
  double other = 0;      ///< While a kernel or a download ran.
  double hidden = 0;     ///< The part of `other` during which an upload ran too.
  double all_three = 0;  ///< While an upload, a kernel and a download all ran.

  static Concurrency of(const std::vector<Interval>& intervals);
};

/// Draws chunks `first` to `last` in text, with a row for each stream.
std::string draw_timeline(const std::vector<Interval>& intervals, int64_t first, int64_t last,
                          size_t width);

}  // namespace pinpoly
