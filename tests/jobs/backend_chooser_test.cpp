#include "pipeline/backend_chooser.hpp"

#include <gtest/gtest.h>

#include <atomic>

#include "diagnostics/workloads.hpp"

namespace pinpoly::test {
namespace {

/// Works on the CPU, or runs out of memory.
class StandInGpu final : public Gpu {
 public:
  explicit StandInGpu(bool full) : full_(full) {}

  const GpuInfo& info() const noexcept override { return info_; }
  std::unique_ptr<Backend> make_backend(const PolygonIndex& index, const Ring& ring,
                                        const GpuOptions& /*options*/,
                                        Timeline& timeline) override {
    if (full_) throw GpuError("out of memory");
    return make_cpu_backend(index, ring, timeline);
  }
  std::unique_ptr<ReducingBackend> make_reducer(const PolygonIndex& /*index*/, const Ring& /*ring*/,
                                                const Reduction& /*reduction*/,
                                                const GpuOptions& /*options*/,
                                                Timeline& /*timeline*/) override {
    throw GpuError("out of memory");
  }
  std::unique_ptr<LazDevice> make_laz_device(const PolygonIndex& /*index*/,
                                             const Reduction* /*reduction*/,
                                             const GpuOptions& /*options*/,
                                             Timeline& /*timeline*/) override {
    if (full_) throw GpuError("out of memory");
    return nullptr;
  }
  std::unique_ptr<terrain::Solver> make_solver(bool /*fused*/, Timeline& /*timeline*/) override {
    return nullptr;
  }
  LinkRate measure_link() override { return {}; }
  double measure_memory() override { return 1; }
  double time_resident(const PolygonIndex& /*index*/, const PointCoding& /*coding*/, Slot /*slot*/,
                       size_t /*count*/) override {
    return 0;
  }

 private:
  bool full_;
  GpuInfo info_{.copy_engines = 2};
};

class Choice : public testing::Test {
 protected:
  static constexpr uint64_t kEndless = uint64_t{1} << 50;

  bool takes_gpu(std::optional<uint64_t> points, bool compressed = true) {
    const SourceInfo source{.points = points, .compressed = compressed};
    const Callbacks host{.open_gpu = [this](int /*device*/) {
      opened = true;
      return std::make_unique<StandInGpu>(full);
    }};
    LazWork laz;
    if (decodable) laz.add(source, 1, Verb::classify);
    bool taken = false;
    with_threads(16, [&] {
      taken = BackendChooser(options, source, true, callbacks, laz)
                  .choose(index, {}, 1, nullptr, timeline, laz)
                  .transfer.has_value();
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
