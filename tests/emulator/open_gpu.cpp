// Takes the place of the `cuda` module in pinpoly_emulated. The variable PINPOLY_EMULATED_FAULT may
// name a fault.
#include "cuda/open_gpu.hpp"

#include <cstdlib>

#include "emulator/emulated_gpu.hpp"

namespace pinpoly::cuda {

std::unique_ptr<Gpu> open_gpu(int /*device*/) {
  using enum test::EmulatedGpu::Fault;
  const char* variable = std::getenv("PINPOLY_EMULATED_FAULT");  // NOLINT(concurrency-mt-unsafe)
  const std::string_view fault = variable != nullptr ? variable : "";
  for (const auto& [name, kind] :
       {std::pair("wrong-answers", wrong_answers), std::pair("kernel-fails", calls_fail),
        std::pair("little-memory", little_memory), std::pair("no-memory", no_memory),
        std::pair("fails-later", fails_later), std::pair("watchdog", watchdog)}) {
    if (fault == name) return std::make_unique<test::EmulatedGpu>(kind);
  }
  return std::make_unique<test::EmulatedGpu>();
}

int count_gpus() { return 1; }

ProfilerRanges profiler_ranges() { return {}; }

std::string build_description() { return "an emulated GPU"; }

}  // namespace pinpoly::cuda
