// Encodes a LAZ chunk, or its changed layers, in each warp.
#include "cuda/laz_kernels.hpp"
#include "cuda/warp.hpp"
#include "gpu_laz/steps.hpp"

namespace pinpoly::cuda {
namespace {

template <bool Layered>
__global__ void __launch_bounds__(Warp::kLanes, kResidentWarps)
    edits_kernel(const __grid_constant__ gpu_laz::JobParams job,
                 const __grid_constant__ gpu_laz::BatchMemory memory, uint32_t first) {
  gpu_laz::encode_edits<Warp, Layered>(job, memory, memory.tasks[first + blockIdx.x]);
}

template <bool Layered>
__global__ void __launch_bounds__(Warp::kLanes, kResidentWarps)
    blocks_kernel(const __grid_constant__ gpu_laz::BatchMemory memory, uint32_t first) {
  gpu_laz::encode_block<Warp, Layered>(memory, memory.tasks[first + blockIdx.x]);
}

}  // namespace

cudaError_t launch_encode_edits(const TaskRange& tasks, const gpu_laz::JobParams& job,
                                bool layered) {
  const auto kernel = layered ? edits_kernel<true> : edits_kernel<false>;
  kernel<<<tasks.count, Warp::kLanes, 0, tasks.stream>>>(job, tasks.memory, tasks.first);
  return cudaGetLastError();
}

cudaError_t launch_encode_blocks(const TaskRange& tasks, bool layered) {
  const auto kernel = layered ? blocks_kernel<true> : blocks_kernel<false>;
  kernel<<<tasks.count, Warp::kLanes, 0, tasks.stream>>>(tasks.memory, tasks.first);
  return cudaGetLastError();
}

cudaError_t load_encode_kernels() {
  return load_kernels(edits_kernel<true>, edits_kernel<false>, blocks_kernel<true>,
                      blocks_kernel<false>);
}

}  // namespace pinpoly::cuda
