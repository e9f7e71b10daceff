// The executor of iteration.hpp on the CPU: threads take rows, and each row is one vectorised loop.

#include <atomic>

#include "support/bytes.hpp"
#include "support/threads.hpp"
#include "terrain/draping.hpp"
#include "terrain/estimating.hpp"

// With tree-sink, GCC moves a ternary's arithmetic into a branch, and cannot vectorise the loop.
#if defined(__x86_64__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)  // Its resolver would run before TSan starts.
#define PINPOLY_SIMD_CLONES \
  __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"), optimize("no-tree-sink")))
#else
#define PINPOLY_SIMD_CLONES
#endif

namespace pinpoly::terrain {
namespace {

/// Returns whether a cell moved.
template <class Rule, class Value>
PINPOLY_SIMD_CLONES bool step_row(const Rule rule, Plane<Value> from, Value* __restrict__ onto,
                                  int y) {
  const Value* row = &from(0, y);
  const Value* before = &from.near(0, y - 1);
  const Value* after = &from.near(0, y + 1);
  const int last = from.size.width - 1;
  int moved = 0;
  const auto step = [&](int64_t x, int64_t left, int64_t right, Rule::Input input) {
    const Value next =
        rule.next(input, {row[x], row[left], row[right], before[x], after[x]}, onto[x]);
    moved |= rule.moved(input, row[x], onto[x], next) ? 1 : 0;
    onto[x] = next;
  };
  step(0, 0, std::min(1, last), rule.input(0, y));
  int x = 1;
  if constexpr (requires { typename Rule::Run; }) {
    for (; x + Rule::Run::kCells <= last; x += Rule::Run::kCells) {
      const auto run = rule.run(x, y);
      if (run.is_fixed()) continue;
#pragma GCC unroll 1
      for (int64_t i = 0; i < Rule::Run::kCells; ++i)
        step(x + i, x + i - 1, x + i + 1, run.input(i));
    }
  }
  for (; x < last; ++x) step(x, x - 1, x + 1, rule.input(x, y));
  if (last > 0) step(last, last - 1, last, rule.input(last, y));
  return moved != 0;
}

template <class Row>
void for_each_row(Size size, Row row) {
  constexpr int kLeastCells = 1 << 14;
  parallel_ranges(size.height, kLeastCells / size.width + 1, [&](int first, int end) {
    for (int y = first; y < end; ++y) row(y);
  });
}

class CpuExecutor {
 public:
  template <class T>
  struct Owned : Plane<T> {
    Buffer<T> memory;
  };

  template <class T>
  Owned<T> make(Size size) const {
    Owned<T> plane{{nullptr, size}, Buffer<T>(size.cells())};
    plane.cells = plane.memory.data();
    return plane;
  }
  template <class T>
  Plane<T> upload(Plane<T> plane) const noexcept {
    return plane;
  }
  template <class T>
  void download(Plane<T> from, Plane<T> to) const {
    if (from.cells == to.cells) return;
    for_each_row(from.size, [&](int y) { std::copy_n(&from(0, y), from.size.width, &to(0, y)); });
  }

  template <class Work>
  void each(Size size, const Work& work) const {
    for_each_row(size, [&](int y) {
      const Work own = work;
      for (int x = 0; x < size.width; ++x) own(x, y);
    });
  }

  template <class Rule, class Value>
  void step(const Rule& rule, Plane<Value> from, Plane<Value> onto, uint32_t round) {
    std::atomic<uint32_t>& flag = last_moving_[round % 2];
    for_each_row(from.size, [&](int y) {
      if (step_row(rule, from, &onto(0, y), y) && round != 0 && flag != round) flag = round;
    });
  }
  template <class Rule, class Value>
  void stride(const Rule& rule, StepBuffers<CpuExecutor, Value>& buffers, uint32_t round) {
    stride_by_steps(*this, rule, buffers, round);
  }

  uint32_t begin_round() noexcept { return ++rounds_; }
  void end_round(uint32_t /*round*/) const noexcept {}
  bool moved(uint32_t round) const noexcept { return last_moving_[round % 2] == round; }

 private:
  uint32_t rounds_ = 0;
  std::array<std::atomic<uint32_t>, 2> last_moving_{};
};

class CpuSolver final : public Solver {
 public:
  Progress drape(const ClothSettings& settings, Plane<float> lowest,
                 Plane<GroundCell> ground) override {
    CpuExecutor executor;
    return Draping(executor, settings, lowest).run(ground);
  }
  Progress relax(const RedBlack& grid) override {
    CpuExecutor executor;
    return terrain::relax(executor, grid);
  }
  void estimate(const Centroids& centroids, Plane<double> heights) override {
    CpuExecutor executor;
    terrain::estimate(executor, centroids, heights);
  }
};

}  // namespace

std::unique_ptr<Solver> make_cpu_solver() { return std::make_unique<CpuSolver>(); }

}  // namespace pinpoly::terrain
