#include <cstdlib>
#include <set>

#include "common/run_backend.hpp"
#include "common/scenes.hpp"
#include "cuda/open_gpu.hpp"
#include "cuda/resources.hpp"
#include "support/error.hpp"

namespace pinpoly::test {
namespace {

class CudaBackend : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpu = cuda::open_gpu(0);
    } catch (const GpuError& error) {
      const char* required = std::getenv("PINPOLY_REQUIRE_GPU");  // NOLINT(concurrency-mt-unsafe)
      if (required != nullptr && std::string_view(required) == "1") FAIL() << error.what();
      GTEST_SKIP() << error.what();
    }
  }

  Locator locator(GpuOptions options, size_t capacity) {
    return [=, this](const PolygonIndex& index, const PointCoding& coding, const void* points,
                     size_t count) {
      const Ring ring{options.streams + 2, capacity, coding};
      return run_backend(*gpu->make_backend(index, ring, options, timeline, nullptr), ring, points,
                         count);
    };
  }

  std::unique_ptr<Gpu> gpu;
  Timeline timeline;
};

TEST_F(CudaBackend, EqualsRationalsInEachMode) {
  for (const Transfer transfer : kTransfers) {
    SCOPED_TRACE(name(transfer));
    for (const Scene& scene : scenes())
      expect_exact(scene, locator({transfer}, 700), {.bytes = 1e6});
  }
}

TEST_F(CudaBackend, TellsOnePolygonFromSeveral) {
  for (const Scene& scene : scenes())
    expect_exact(scene, locator({}, 700), {.keep_overlaps = true, .bytes = 1e6});
}

TEST_F(CudaBackend, MeetsThePublishedCases) {
  const std::vector<Scene> cases = conformance_scenes();
  if (cases.empty()) GTEST_SKIP() << "PINPOLY_TEST_DATA is not set";
  for (const Scene& scene : cases)
    expect_exact(scene, locator({Transfer::memcpy, 1}, 1), {.points = 1e4});
}

TEST_F(CudaBackend, DoesNotDependOnStreamsOrChunkSize) {
  for (const Transfer transfer : kTransfers) {
    for (const size_t streams : {1, 2, 3, 8}) {
      for (const size_t chunk_size : {7, 333, 1'000'000}) {
        SCOPED_TRACE(
            fmt::format("{}, {} streams, chunks of {}", name(transfer), streams, chunk_size));
        expect_exact(scenes().front(), locator({transfer, streams, chunk_size}, 501),
                     {.bytes = 1e6});
      }
    }
  }
}

TEST_F(CudaBackend, TracesEachStepOnEachStream) {
  const Scene& scene = scenes().front();
  const PolygonIndex index(scene.polygons, scene.order, {.bytes = 1e6});
  const Ring ring{5, 500};
  Timeline traced(true);
  run_backend(*gpu->make_backend(index, ring, {}, traced, nullptr), ring, scene.points.data(),
              scene.points.size());
  std::set<std::pair<int, std::string_view>> seen;
  for (const Interval& interval : traced.intervals()) {
    EXPECT_LE(interval.begin, interval.end);
    if (interval.on_gpu) seen.emplace(interval.track, interval.stage);
  }
  EXPECT_EQ(seen.size(), 9);
}

TEST_F(CudaBackend, SaysWhenMemoryRunsOutAndRecovers) {
  try {
    const cuda::DeviceBuffer too_much(2 * gpu->info().memory_bytes, "a test");
    FAIL() << "twice the device's memory was allocated";
  } catch (const GpuError& error) {
    EXPECT_NE(std::string_view(error.what()).find("for a test: out of memory"),
              std::string_view::npos);
  }
  expect_exact(scenes().front(), locator({}, 700), {.bytes = 1e6});
}

}  // namespace
}  // namespace pinpoly::test
