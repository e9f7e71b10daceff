// Takes the place of the `cuda` module in pinpoly_emulated. The variable PINPOLY_EMULATED_FAULT may
// be wrong-answers or kernel-fails.
#include "cuda/open_gpu.hpp"

#include <cstdlib>

#include "emulator/emulated_gpu.hpp"

namespace pinpoly::cuda {

std::unique_ptr<Gpu> open_gpu(int /*device*/) {
  using enum test::EmulatedGpu::Fault;
  const char* variable = std::getenv("PINPOLY_EMULATED_FAULT");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view fault = variable != nullptr ? variable : "";
  if (fault == "wrong-answers") return std::make_unique<test::EmulatedGpu>(wrong_answers);
  return std::make_unique<test::EmulatedGpu>(fault == "kernel-fails" ? calls_fail : none);
}

int count_gpus() { return 1; }

ProfilerRanges profiler_ranges() { return {}; }

std::string build_description() { return "an emulated GPU"; }

}  // namespace pinpoly::cuda
