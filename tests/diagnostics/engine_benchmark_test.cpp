#include "diagnostics/engine_benchmark.hpp"

#include <gtest/gtest.h>

namespace pinpoly::test {
namespace {

const std::vector<Interval> kIntervals{{"upload", true, 0, 0, 0, 4},
                                       {"kernel", true, 1, 1, 1, 3},
                                       {"download", true, 2, 2, 2, 6},
                                       {"decode", false, 0, 0, 0, 9}};

TEST(Concurrency, CountsWhatRunsAtOnceOnTheGpu) {
  const Concurrency c = Concurrency::of(kIntervals);
  EXPECT_EQ(std::tuple(c.span, c.uploading, c.other, c.hidden, c.all_three),
            std::tuple(6, 4, 5, 3, 1));
}

TEST(DrawTimeline, GivesEachStreamARow) {
  EXPECT_TRUE(draw_timeline(kIntervals, 0, 2, 6)
                  .starts_with("  stream 0 |uuuu  |\n  stream 1 | KK   |\n  stream 2 |  dddd|\n"));
}

}  // namespace
}  // namespace pinpoly::test
