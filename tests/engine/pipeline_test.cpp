#include <gtest/gtest.h>

#include <atomic>
#include <numeric>
#include <stdexcept>

#include "common/run_backend.hpp"
#include "jobs/job.hpp"

namespace pinpoly::test {
namespace {

constexpr size_t kPoints = 1000;

/// Answers with each point's x, and counts the slots that are started but not finished.
class EchoBackend final : public Backend {
 public:
  EchoBackend(const Ring& ring, size_t lag) : ring_(ring), lag_(lag), memory_(ring.bytes()) {}

  Slot slot(size_t slot) const noexcept override {
    return Slot::within(memory_.as<uint8_t>(), ring_, slot);
  }
  size_t lag() const noexcept override { return lag_; }
  void start(const Work& work) override {
    const auto [points, ids, columns] = slot(work.slot);
    for (size_t i = 0; i < work.count; ++i) ids[i] = static_cast<const IntPoint*>(points)[i].x;
    most_in_flight = std::max(most_in_flight.load(), ++in_flight);
  }
  void finish(const Work& /*work*/) override { --in_flight; }

  std::atomic<size_t> in_flight{0};
  std::atomic<size_t> most_in_flight{0};

 private:
  Ring ring_;
  size_t lag_;
  Pages memory_;
};

std::vector<IntPoint> numbered_points() {
  std::vector<IntPoint> points(kPoints);
  for (size_t i = 0; i < kPoints; ++i) points[i].x = static_cast<int32_t>(i);
  return points;
}

void expect_order(size_t slots, size_t lag) {
  const auto points = numbered_points();
  for (const size_t count : {size_t{0}, size_t{1}, size_t{15}, kPoints}) {
    const Ring ring{slots, 7, Scaling{}};
    EchoBackend backend(ring, lag);
    std::vector<int32_t> expected(count);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(run_backend(backend, ring, points.data(), count), expected)
        << slots << " slots, lag " << lag;
    EXPECT_EQ(backend.in_flight, 0);
  }
}

TEST(Pipeline, KeepsOrderForAnyThreadsSlotsAndLag) {
  for (const size_t threads : {1, 2, 7}) {
    with_threads(threads, [] {
      for (const size_t slots : {1, 2, 5, 20}) {
        for (const size_t lag : {0, 1, 3, 8}) expect_order(slots, lag);
      }
    });
  }
}

TEST(Pipeline, KeepsEveryStreamBusyFromOneThread) {
  const Ring ring{5, 7, Scaling{}};
  EchoBackend backend(ring, 3);
  with_threads(1, [&] { run_backend(backend, ring, numbered_points().data(), kPoints); });
  EXPECT_EQ(backend.most_in_flight, 4);
}

TEST(Pipeline, StopsAndRethrowsWhenAStepFails) {
  struct Failing : ArraySteps {
    using ArraySteps::ArraySteps;
    void write(size_t /*slot*/) override {
      if (++writes == 10) throw std::runtime_error("full");
    }
    std::atomic<int> writes{0};
  };
  const Ring ring{6, 7, Scaling{}};
  const auto points = numbered_points();
  EchoBackend backend(ring, 3);
  Failing steps(ring, points.data(), kPoints);
  Timeline timeline;
  EXPECT_THROW(run_pipeline(steps, backend, ring.slots, timeline), std::runtime_error);
}

}  // namespace
}  // namespace pinpoly::test
