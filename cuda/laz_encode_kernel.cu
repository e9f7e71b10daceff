// Encodes a LAZ chunk, or its changed layers, in each warp.
#include "cuda/laz_kernels.hpp"
#include "cuda/warp.hpp"
#include "recode/coding_steps.hpp"

namespace pinpoly::cuda {
namespace {

template <bool Layered>
__global__ void __launch_bounds__(Warp::kLanes, kResidentWarps)
    edits_kernel(const __grid_constant__ recode::Job job, const __grid_constant__ recode::Hold hold,
                 uint32_t first) {
  recode::encode_edits<Warp, Layered>(job, hold, hold.tasks[first + blockIdx.x]);
}

template <bool Layered>
__global__ void __launch_bounds__(Warp::kLanes, kResidentWarps)
    blocks_kernel(const __grid_constant__ recode::Hold hold, uint32_t first) {
  recode::encode_block<Warp, Layered>(hold, hold.tasks[first + blockIdx.x]);
}

}  // namespace

cudaError_t launch_encode_edits(const TaskRange& tasks, const recode::Job& job, bool layered) {
  const auto kernel = layered ? edits_kernel<true> : edits_kernel<false>;
  kernel<<<tasks.count, Warp::kLanes, 0, tasks.stream>>>(job, tasks.hold, tasks.first);
  return cudaGetLastError();
}

cudaError_t launch_encode_blocks(const TaskRange& tasks, bool layered) {
  const auto kernel = layered ? blocks_kernel<true> : blocks_kernel<false>;
  kernel<<<tasks.count, Warp::kLanes, 0, tasks.stream>>>(tasks.hold, tasks.first);
  return cudaGetLastError();
}

cudaError_t load_encode_kernels() {
  return load_kernels(edits_kernel<true>, edits_kernel<false>, blocks_kernel<true>,
                      blocks_kernel<false>);
}

}  // namespace pinpoly::cuda
