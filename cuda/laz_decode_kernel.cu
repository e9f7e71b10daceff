// Decodes a LAZ chunk in each warp.
#include "cuda/laz_kernels.hpp"
#include "cuda/warp.hpp"
#include "gpu_laz/steps.hpp"

namespace pinpoly::cuda {
namespace {

template <bool Layered>
__global__ void __launch_bounds__(Warp::kLanes, kResidentWarps)
    decode_kernel(const __grid_constant__ gpu_laz::BatchMemory memory, uint32_t first) {
  gpu_laz::decode<Warp, Layered>(memory, memory.tasks[first + blockIdx.x]);
}

}  // namespace

cudaError_t launch_decode(const TaskRange& tasks, bool layered) {
  const auto kernel = layered ? decode_kernel<true> : decode_kernel<false>;
  kernel<<<tasks.count, Warp::kLanes, 0, tasks.stream>>>(tasks.memory, tasks.first);
  return cudaGetLastError();
}

cudaError_t load_decode_kernels() {
  return load_kernels(decode_kernel<true>, decode_kernel<false>);
}

}  // namespace pinpoly::cuda
