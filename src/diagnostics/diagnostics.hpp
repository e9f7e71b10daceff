// The commands that examine files or the machine, and scan no points.
#pragma once

#include "batch/run_options.hpp"

namespace pinpoly {

/// Gets each line of a measurement as soon as it is ready.
using Print = std::function<void(const std::string&)>;

/// Describes a file of points, polygons or heights for a person, from its headers alone.
std::string describe_file(const std::string& path, const Callbacks& callbacks);

/// Examines the GPU, measures whether its transfers overlap, and recommends flags. A GPU that is
/// missing or fails is a finding. One that gives wrong answers is an error, WrongAnswer.
std::string doctor(const Callbacks& callbacks, const RunFiles& files);

struct BenchOptions {
  LayerQuery polygons;
  std::vector<std::string> generate;
  double scale = 1;
  size_t points = 0;
  size_t grid = 0;  ///< The side of the grid for `bench_solvers`.
  EngineOptions engine;
  RunFiles files;

  /// Null if no GPU is wanted, or if none opens and none is demanded.
  std::unique_ptr<Gpu> open_gpu(const Callbacks& callbacks, const Print& print) const;
};

/// Measures how fast points are located.
void bench(const BenchOptions& options, const Callbacks& callbacks, const Print& print);
/// Measures the solvers of `ground` and `terrain`.
void bench_solvers(const BenchOptions& options, const Callbacks& callbacks, const Print& print);

}  // namespace pinpoly
