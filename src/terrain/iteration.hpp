// The loops of both solvers, for any executor: the CPU's threads or a GPU stream. An executor has:
//
//   make<T>(size)                      allocates an owning Plane<T> in the executor's memory
//   upload(plane), download(from, to)  copy a plane from and to the host
//   each(size, work)                   calls work(x, y) for every cell
//   step(rule, from, onto, round)      runs one step of a rule of rules.hpp
//   stride(rule, buffers, round)       runs kStride steps, swapping the buffers after each
//   begin_round(), end_round(round), moved(round)
//
// A step with a nonzero `round` records whether any cell moved. Only `moved` and `download` wait.
#pragma once

#include "terrain/rules.hpp"
#include "terrain/solver.hpp"

namespace pinpoly::terrain {

constexpr int kStride = 4;
constexpr int kStepsInRound = 2 * kStride;

/// A rule's current and previous state. An executor that fuses steps writes to the spare planes.
template <class Executor, class T>
struct StepBuffers {
  using Owned = decltype(std::declval<Executor&>().template make<T>({}));

  StepBuffers(Executor& executor, Size size)
      : now(executor.template make<T>(size)),
        earlier(executor.template make<T>(size)),
        spare_now(executor.template make<T>(size)),
        spare_earlier(executor.template make<T>(size)) {}

  Owned now;
  Owned earlier;
  Owned spare_now;
  Owned spare_earlier;
};

/// Implements `stride` with one `step` at a time.
template <class Executor, class Rule, class Value>
void stride_by_steps(Executor& executor, const Rule& rule, StepBuffers<Executor, Value>& buffers,
                     uint32_t round) {
  for (int i = 1; i <= kStride; ++i) {
    executor.step(rule, buffers.now, buffers.earlier, i == kStride ? round : 0);
    std::swap(buffers.now, buffers.earlier);
  }
}

/// Runs rounds until no cell moves, or for `most_steps`. Each round is checked only after the next
/// is queued, so that a GPU never idles. The CPU runs that extra round too, to give the same bits.
template <class Executor, class Round>
Progress iterate(Executor& executor, int most_steps, Round queue) {
  uint64_t steps = 0;
  for (uint32_t previous = 0;;) {
    const uint32_t round = executor.begin_round();
    queue(round);
    executor.end_round(round);
    steps += kStepsInRound;
    if (previous != 0 && !executor.moved(previous)) return {steps, true};
    if (steps >= static_cast<uint64_t>(most_steps)) return {steps, !executor.moved(round)};
    previous = round;
  }
}

template <class Executor, class Rule>
Progress settle(Executor& executor, const Rule& rule,
                StepBuffers<Executor, typename Rule::Value>& buffers, int most_steps) {
  return iterate(executor, most_steps, [&](uint32_t round) {
    executor.stride(rule, buffers, 0);
    executor.stride(rule, buffers, round);
  });
}

template <class Executor>
Progress relax(Executor& executor, const RedBlack& grid) {
  const std::array heights{executor.upload(grid.heights[0]), executor.upload(grid.heights[1])};
  const std::array neighbours{executor.upload(grid.neighbours[0]),
                              executor.upload(grid.neighbours[1])};
  const Progress progress = iterate(executor, grid.most_sweeps, [&](uint32_t round) {
    for (int sweep = 1; sweep <= kStepsInRound; ++sweep) {
      for (const int colour : {0, 1})
        executor.step(Relaxation{neighbours[colour], colour, grid.omega, grid.at_rest},
                      heights[1 - colour], heights[colour], sweep == kStepsInRound ? round : 0);
    }
  });
  for (const int colour : {0, 1}) executor.download(heights[colour], grid.heights[colour]);
  return progress;
}

}  // namespace pinpoly::terrain
