#include "pipeline/backend_chooser.hpp"

#include <gtest/gtest.h>

#include <atomic>

#include "diagnostics/workloads.hpp"
#include "emulator/emulated_gpu.hpp"
#include "support/threads.hpp"

namespace pinpoly::test {
namespace {

class Choice : public testing::Test {
 protected:
  static constexpr uint64_t kEndless = uint64_t{1} << 50;

  bool takes_gpu(std::optional<uint64_t> points, bool compressed = true) {
    const SourceInfo source{.points = points, .compressed = compressed};
    const Callbacks callbacks{.open_gpu = [this](int /*device*/) {
      opened = true;
      return std::make_unique<EmulatedGpu>(full ? EmulatedGpu::Fault::calls_fail
                                                : EmulatedGpu::Fault::none);
    }};
    ScanCost cost{source};
    if (decodable) cost.add_laz(source, 1, DeviceWork::edit);
    bool taken = false;
    with_threads(16, [&] {
      Warnings warnings;
      BackendChooser chooser(options, callbacks, timeline, warnings);
      chooser.anticipate(cost);
      chooser.choose(cost, index, {}, nullptr);
      taken = chooser.transfer.has_value();
    });
    return taken;
  }

  EngineOptions options;
  bool full = false;
  bool decodable = false;
  std::atomic<bool> opened{false};
  Workload work = generate_workload("ring", 1e-4);
  PolygonIndex index{work.polygons, std::vector{0}, {}};
  Timeline timeline;
};

TEST_F(Choice, LeavesTheDriverAloneUnlessAGpuCouldPay) {
  EXPECT_FALSE(takes_gpu(1'000'000));
  EXPECT_FALSE(takes_gpu(std::nullopt));
  EXPECT_FALSE(takes_gpu(kEndless, false));  // Writing sets the pace.
  EXPECT_FALSE(opened);
  EXPECT_TRUE(takes_gpu(kEndless));
}

TEST_F(Choice, DecodesOnlyLargeJobsOnTheGpu) {
  EXPECT_FALSE(takes_gpu(100'000'000));
  decodable = true;
  EXPECT_FALSE(takes_gpu(5'000'000));
  EXPECT_FALSE(opened);
  EXPECT_TRUE(takes_gpu(100'000'000));
  full = true;
  EXPECT_FALSE(takes_gpu(100'000'000));
}

TEST_F(Choice, ObeysTheUser) {
  options.backend = BackendChoice::cuda;
  EXPECT_TRUE(takes_gpu(1));
  options.backend = BackendChoice::cpu;
  EXPECT_FALSE(takes_gpu(kEndless));
}

TEST_F(Choice, FallsBackFromAFullGpuOnlyUnderAuto) {
  full = true;
  EXPECT_FALSE(takes_gpu(kEndless));
  options.backend = BackendChoice::cuda;
  EXPECT_THROW(takes_gpu(kEndless), GpuError);
}

TEST(UsualTransfer, FollowsTheDevice) {
  EXPECT_EQ(usual_transfer({.copy_engines = 0}).transfer, Transfer::copy_kernel);
  EXPECT_EQ(usual_transfer({.copy_engines = 1, .integrated = true}).transfer, Transfer::mapped);
}

}  // namespace
}  // namespace pinpoly::test
