// Totals for `stats`, kept in hash tables on the device for the whole job.
//
// A table cannot grow while kernels use it, and a chunk that was half added could not be taken
// back. So each chunk goes through twice: once to claim its keys, which is harmless to repeat or
// abandon, and then, only if all found room, to add to them.
#include <algorithm>

#include "cuda/kernels.hpp"

namespace pinpoly::cuda {
namespace {

constexpr int kThreads = 64;
/// Neighbouring points mostly share a polygon. A thread sums this many in registers before it
/// touches a table, as atomics on one address take turns.
constexpr size_t kRun = 16;

using Word = unsigned long long;

struct Atomic {
  __device__ static uint64_t add(uint64_t& word, uint64_t value) {
    return atomicAdd(reinterpret_cast<Word*>(&word), value);
  }
  __device__ static void raise(uint64_t& word, uint64_t value) {
    atomicMax(reinterpret_cast<Word*>(&word), value);
  }
  /// A key never changes once set, so a plain look spares most threads the atomic.
  __device__ static bool claim(uint64_t& word, uint64_t value) {
    Word seen = __ldcg(reinterpret_cast<Word*>(&word));
    if (seen == 0) seen = atomicCAS(reinterpret_cast<Word*>(&word), 0, value);
    return seen == 0 || seen == value;
  }
};

struct Claiming {
  const Tables& tables;
  bool full = false;

  __device__ void add(const stats::Cell& cell) {
    full = full || tables.cells.find<Atomic>(cell.key) == nullptr;
  }
  __device__ void add(const stats::Bin& bin) {
    full = full || tables.bins.find<Atomic>(bin.key) == nullptr;
  }
};

struct Adding {
  const Tables& tables;

  __device__ void add(const stats::Cell& cell) {
    tables.cells.find<Atomic>(cell.key)->moments.add<Atomic>(cell.moments);
  }
  __device__ void add(const stats::Bin& bin) {
    Atomic::add(tables.bins.find<Atomic>(bin.key)->count, bin.count);
  }
};

template <class Totals>
__device__ uint32_t reduce_runs(const IndexView& index, const stats::Located& in, size_t count,
                                Totals& totals) {
  const size_t step = size_t{gridDim.x} * kThreads * kRun;
  uint32_t matched = 0;
  for (size_t i = (size_t{blockIdx.x} * kThreads + threadIdx.x) * kRun; i < count; i += step)
    matched += stats::reduce(index, in, i, min(i + kRun, count), totals);
  return matched;
}

__global__ void __launch_bounds__(kThreads)
    claim_kernel(const __grid_constant__ IndexView index, const __grid_constant__ stats::Located in,
                 size_t count, const __grid_constant__ Tables tables, ReduceStatus* status) {
  Claiming totals{tables};
  reduce_runs(index, in, count, totals);
  if (totals.full) status->full = 1;
}

__global__ void __launch_bounds__(kThreads)
    add_kernel(const __grid_constant__ IndexView index, const __grid_constant__ stats::Located in,
               size_t count, const __grid_constant__ Tables tables, ReduceStatus* status) {
  if (status->full != 0) return;
  Adding totals{tables};
  uint32_t matched = reduce_runs(index, in, count, totals);
  for (int lanes = 16; lanes > 0; lanes /= 2) matched += __shfl_down_sync(~0U, matched, lanes);
  if (threadIdx.x % 32 == 0 && matched > 0) atomicAdd(&status->matched, matched);
}

}  // namespace

cudaError_t launch_reduce(Launch launch, const IndexView& index, const stats::Located& points,
                          size_t count, const Tables& tables, ReduceStatus* status) {
  const auto blocks = std::min<size_t>(count / (kThreads * kRun) + 1, launch.max_blocks);
  const cudaError_t cleared = cudaMemsetAsync(status, 0, sizeof *status, launch.stream);
  if (cleared != cudaSuccess) return cleared;
  claim_kernel<<<blocks, kThreads, 0, launch.stream>>>(index, points, count, tables, status);
  add_kernel<<<blocks, kThreads, 0, launch.stream>>>(index, points, count, tables, status);
  return cudaGetLastError();
}

cudaError_t load_reduce_kernels() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, claim_kernel);
  return status != cudaSuccess ? status : cudaFuncGetAttributes(&attributes, add_kernel);
}

}  // namespace pinpoly::cuda
