// Copies between device memory and mapped host memory with a kernel instead of a copy engine.
// Kernels on different streams overlap even on systems where cudaMemcpyAsync calls do not.
#include <algorithm>

#include "cuda/kernels.hpp"

namespace pinpoly::cuda {
namespace {

constexpr int kThreads = 256;
/// A read across the bus takes a microsecond or more, so bandwidth depends on the bytes in flight.
/// Several loads per thread fill the bus with few blocks, and leave most SMs to other kernels.
constexpr int kLoadsInFlight = 4;

/// Copies `head` words, then `vectors` aligned groups of four words, then `tail` words.
__global__ void __launch_bounds__(kThreads)
    copy_kernel(uint32_t* __restrict__ to, const uint32_t* __restrict__ from, uint32_t head,
                size_t vectors, uint32_t tail) {
  const size_t thread = size_t{blockIdx.x} * kThreads + threadIdx.x;
  const size_t threads = size_t{gridDim.x} * kThreads;
  if (thread < head) to[thread] = from[thread];
  if (thread < tail) to[head + 4 * vectors + thread] = from[head + 4 * vectors + thread];

  // Adjacent threads take adjacent vectors, so a warp's 512 bytes coalesce into one transfer.
  const auto* source = reinterpret_cast<const uint4*>(from + head);
  auto* target = reinterpret_cast<uint4*>(to + head);
  for (size_t first = thread; first < vectors; first += kLoadsInFlight * threads) {
    uint4 held[kLoadsInFlight];
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) {
      if (first + k * threads < vectors) held[k] = source[first + k * threads];
    }
#pragma unroll
    for (int k = 0; k < kLoadsInFlight; ++k) {
      if (first + k * threads < vectors) target[first + k * threads] = held[k];
    }
  }
}

}  // namespace

cudaError_t launch_copy(Launch launch, void* to, const void* from, size_t bytes) {
  const size_t words = bytes / 4;
  const size_t head = std::min((16 - reinterpret_cast<uintptr_t>(from) % 16) % 16 / 4, words);
  const size_t vectors = (words - head) / 4;
  const auto blocks = std::min<size_t>(vectors / kThreads + 1, launch.max_blocks);
  copy_kernel<<<blocks, kThreads, 0, launch.stream>>>(static_cast<uint32_t*>(to),
                                                      static_cast<const uint32_t*>(from), head,
                                                      vectors, (words - head) % 4);
  return cudaGetLastError();
}

cudaError_t load_copy_kernel() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, copy_kernel);
}

}  // namespace pinpoly::cuda
