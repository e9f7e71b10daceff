#include "cuda/open_gpu.hpp"
#include "support/error.hpp"

namespace pinpoly::cuda {

std::unique_ptr<Gpu> open_gpu() {
  throw GpuError("this pinpoly was built without CUDA (-DPINPOLY_CUDA=OFF)");
}

ProfilerRanges profiler_ranges() { return {}; }

std::string build_description() { return "no CUDA"; }

}  // namespace pinpoly::cuda
