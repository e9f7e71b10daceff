// `bench --grid`: both solvers on generated land, on the CPU and on the GPU.

#include "diagnostics/diagnostics.hpp"
#include "support/threads.hpp"
#include "terrain/iteration.hpp"
#include "terrain/outline.hpp"
#include "terrain/red_black_grid.hpp"

namespace pinpoly {
namespace {

using terrain::CellIndex;
using terrain::Patch;
using terrain::Progress;
using terrain::Solver;
using terrain::Window;

// The fewest bytes that a step reads and writes for each cell.
constexpr double kClothBytes = 5 * sizeof(float);
constexpr double kRelaxationBytes = 3 * sizeof(double) + 1;

double hills(CellIndex cell) {
  const auto x = static_cast<double>(cell.x);
  const auto y = static_cast<double>(cell.y);
  return 100 + 20 * std::sin(x / 170) * std::cos(y / 230) + 2 * std::sin((x + y) / 31);
}

/// Houses, trees, and cells without a point.
Patch<float> town(const Window& window) {
  Patch<float> lowest(window, 0);
  window.for_each([&](CellIndex cell) {
    const uint64_t chance =
        (static_cast<uint64_t>(cell.x * 7919 + cell.y * 104729) * 0x9E3779B97F4A7C15) >> 56;
    const double above = cell.x % 70 < 25 && cell.y % 50 < 15
                             ? 9
                             : (chance < 40 ? static_cast<double>(chance) / 2 : 0);
    lowest[cell] = chance > 230 ? terrain::kGap : static_cast<float>(hills(cell) + above);
  });
  return lowest;
}

struct Timing {
  double seconds = 0;
  Progress progress;
  Bytes result;
};

template <class T>
void keep(std::span<T> cells, Timing& timing) {
  append_bytes(timing.result, {reinterpret_cast<const uint8_t*>(cells.data()), cells.size_bytes()});
}

Timing drape(Solver& solver, Patch<float>& lowest) {
  Patch<terrain::GroundCell> ground(lowest.window, {});
  const double start = now();
  Timing timing{.progress = solver.drape({}, lowest.plane(), ground.plane())};
  timing.seconds = now() - start;
  keep(std::span(ground.cells), timing);
  return timing;
}

/// Holes 63 cells wide, between known lines.
Timing relax(Solver& solver, const Window& window) {
  Patch<double> heights(window, 0);
  Patch<uint8_t> marks(window, 0);
  window.for_each([&](CellIndex cell) {
    heights[cell] = hills(cell);
    marks[cell] =
        terrain::mark::kWanted | (cell.x % 64 == 0 || cell.y % 64 == 0 ? terrain::mark::kKnown : 0);
  });
  const terrain::RedBlackGrid red_black(heights, marks, 0.001, INT32_MAX);
  const double start = now();
  Timing timing{.progress = solver.relax(red_black.grid())};
  timing.seconds = now() - start;
  for (const auto& plane : red_black.grid().heights)
    keep(std::span(plane.cells, plane.size.cells()), timing);
  return timing;
}

/// How busy the GPU was, from its first kernel to its last.
struct DeviceUse {
  explicit DeviceUse(const Timeline& timeline) {
    Box span;
    double busy = 0;
    for (const Interval& interval : timeline.intervals()) {
      if (interval.stage != "kernel" && interval.stage != "stencil") continue;
      span.add(Point{interval.begin, 0});
      span.add(Point{interval.end, 0});
      busy += interval.end - interval.begin;
      if (interval.stage == "stencil") launches.push_back(interval.end - interval.begin);
    }
    idle = launches.empty() ? 0 : 1 - busy / span.width();
    std::ranges::sort(launches);
  }

  /// The time of a launch on the whole grid. Those are the longest launches.
  double full_launch() const {
    return launches.empty() ? Box::kFar : launches[launches.size() * 9 / 10];
  }

  double idle = 0;
  std::vector<double> launches;
};

class SolverBench {
 public:
  SolverBench(const BenchOptions& options, const Callbacks& callbacks, const Print& print)
      : print_(&print), gpu_(options.open_gpu(callbacks, print)) {
    if (!gpu_) return;
    bandwidth_ = gpu_->measure_memory();
    print(fmt::format("{}: a copy within its memory moves {:.0f} GB/s\n", gpu_->info().name,
                      bandwidth_ / 1e9));
  }

  /// `bytes` is what one step on the whole grid moves.
  void compare(const char* name, const std::function<Timing(Solver&)>& solve, double bytes,
               bool may_fuse) const {
    const Timing cpu = solve(*terrain::make_cpu_solver());
    (*print_)(fmt::format("{}, {} steps\n  {} threads: {:.2f} s\n", name, cpu.progress.steps,
                          thread_count(), cpu.seconds));
    for (int steps = 1; gpu_ && steps <= (may_fuse ? terrain::kStride : 1);
         steps *= terrain::kStride) {
      Timeline untimed;
      Timeline timed(true);
      const auto solver = gpu_->make_solver(steps > 1, untimed);
      solve(*solver);  // The first run loads the kernels.
      const Timing gpu = solve(*solver);
      if (gpu.result != cpu.result || gpu.progress.steps != cpu.progress.steps)
        throw WrongAnswer("the GPU's {} differs from the CPU's", name);
      solve(*gpu_->make_solver(steps > 1, timed));
      const DeviceUse use(timed);
      const double step = use.full_launch() / steps;
      (*print_)(
          fmt::format("  GPU, {} a launch: {:.2f} s, {:.1f} times; a step takes {:.3f} ms, as if "
                      "at {:.0f}% of that copy; idle {:.1f}%\n",
                      steps, gpu.seconds, cpu.seconds / gpu.seconds, step * 1e3,
                      100 * bytes / step / bandwidth_, 100 * use.idle));
    }
  }

 private:
  const Print* print_;
  std::unique_ptr<Gpu> gpu_;
  double bandwidth_ = 0;
};

}  // namespace

void bench_solvers(const BenchOptions& options, const Callbacks& callbacks, const Print& print) {
  with_threads(options.engine.threads, [&] {
    const SolverBench bench(options, callbacks, print);
    const Window window = Window::of({}, std::max<int64_t>(static_cast<int64_t>(options.grid), 3));
    const auto cells = static_cast<double>(window.size().cells());
    Patch<float> lowest = town(window);
    bench.compare(
        "cloth", [&](Solver& solver) { return drape(solver, lowest); }, cells * kClothBytes, true);
    bench.compare(
        "relaxation", [&](Solver& solver) { return relax(solver, window); },
        cells / 2 * kRelaxationBytes, false);
  });
}

}  // namespace pinpoly
