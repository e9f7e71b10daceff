#include "terrain/grid.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

namespace pinpoly::test {
namespace {

using terrain::CellIndex;
using terrain::Window;
using Counts = terrain::Grid<int32_t>;

struct AddCount {
  void operator()(int32_t& cell, int32_t more) const noexcept { cell += more; }
};

/// With room for two of nine blocks, threads often open a block that another is spilling.
TEST(Grid, LosesNoUpdateWhileThreadsSpillItsBlocks) {
  constexpr unsigned kThreads = 4;
  const Window all = Window::of({0, 0}, Counts::kSide).grown(Counts::kSide);
  const auto for_each_update = [&](unsigned seed, auto update) {
    std::minstd_rand random(seed + 1);
    std::uniform_int_distribution<int64_t> place(all.from.x, all.to.x - 1);
    for (int32_t i = 1; i <= 1000; ++i) update(CellIndex{place(random), place(random)}, i);
  };
  Counts grid(7, 2 * sizeof(int32_t) * Counts::kSide * Counts::kSide);
  terrain::Patch<int32_t> expected(all, 7);
  std::vector<std::jthread> threads;
  for (unsigned seed = 0; seed < kThreads; ++seed) {
    for_each_update(seed, [&](CellIndex cell, int32_t more) { expected[cell] += more; });
    threads.emplace_back([&, seed] {
      for_each_update(seed, [&](CellIndex cell, int32_t more) {
        Counts::Updates<AddCount> updates;
        updates.add(cell, more);
        updates.apply(grid, [] {});
      });
    });
  }
  threads.clear();
  EXPECT_EQ(grid.read(all).cells, expected.cells);
}

}  // namespace
}  // namespace pinpoly::test
