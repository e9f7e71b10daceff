#include <hwy/targets.h>

#include "common/run_backend.hpp"
#include "common/scenes.hpp"

namespace pinpoly::test {
namespace {

std::vector<int32_t> on_cpu(const PolygonIndex& index, const PointCoding& coding,
                            const void* points, size_t count) {
  const Ring ring{3, 1100, coding};
  Timeline timeline;
  return run_backend(*make_cpu_backend(index, ring, timeline), ring, points, count);
}

TEST(CpuBackend, EqualsRationalsWithEachInstructionSet) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    for (const Scene& scene : scenes()) expect_exact(scene, on_cpu, {.bytes = 1e6});
  }
  hwy::SetSupportedTargetsForTest(0);
  for (const Scene& scene : scenes())
    expect_exact(scene, on_cpu, {.keep_overlaps = true, .bytes = 1e6});
}

}  // namespace
}  // namespace pinpoly::test
