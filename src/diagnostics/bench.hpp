#pragma once

#include <functional>
#include <string>
#include <vector>

#include "jobs/job.hpp"

namespace pinpoly {

/// `pinpoly bench`, flag by flag.
struct BenchPlan {
  std::string polygons;
  std::string layer;
  std::string where;
  std::vector<std::string> generate;
  double scale = 1;
  size_t points = 0;
  size_t grid = 0;  ///< If set, only the solvers are measured, on a grid of this side.
  EngineOptions engine;
  RunFiles files;
};

/// Measures the engine, and gives `print` each line as it is ready.
void bench(const BenchPlan& plan, const Callbacks& host,
           const std::function<void(const std::string&)>& print);

void bench_solvers(const BenchPlan& plan, const Callbacks& host,
                   const std::function<void(const std::string&)>& print);

}  // namespace pinpoly
