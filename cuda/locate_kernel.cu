// The classifying kernel.
//
// The root table answers most points. If each thread went on alone with the rest, nearly every
// warp would sit through a leaf scan for the sake of one or two lanes. So a warp takes several
// points a lane, gathers the unanswered ones in shared memory, and scans them side by side.
#include <algorithm>
#include <cstdlib>

#include "cuda/kernels.hpp"
#include "index/locate.hpp"

namespace pinpoly::cuda {
namespace {

constexpr int kLanes = 32;
constexpr int kWarps = 4;
constexpr int kThreads = kWarps * kLanes;
constexpr unsigned kAllLanes = ~0U;

// Points and ids pass once. Marking them as streaming keeps the index in the caches.
__device__ Point load_once(const Point* at) {
  const double2 p = __ldcs(reinterpret_cast<const double2*>(at));
  return {p.x, p.y};
}

__device__ IntPoint load_once(const IntPoint* at) {
  const int2 p = __ldcs(reinterpret_cast<const int2*>(at));
  return {p.x, p.y};
}

/// One warp's points, and those among them that the root table did not answer.
template <int kTile>
struct Tile {
  int32_t entries[kTile];
  Site open_sites[kTile];
  uint8_t open_positions[kTile];
};

template <class Reader, int kPointsPerLane, int kMinBlocks>
__global__ void __launch_bounds__(kThreads, kMinBlocks)
    locate_kernel(const __grid_constant__ IndexView index, const __grid_constant__ Reader reader,
                  const typename Reader::Input* __restrict__ points, int32_t* __restrict__ ids,
                  size_t count) {
  constexpr int kTile = kPointsPerLane * kLanes;
  __shared__ Tile<kTile> tiles[kWarps];
  Tile<kTile>& tile = tiles[threadIdx.x / kLanes];
  const unsigned lane = threadIdx.x % kLanes;
  const size_t warp = size_t{blockIdx.x} * kWarps + threadIdx.x / kLanes;

  for (size_t start = warp * kTile; start < count; start += size_t{gridDim.x} * kWarps * kTile) {
    const auto size = static_cast<unsigned>(min(count - start, size_t{kTile}));

    // Issue all of a lane's loads before using any, first the points and then their entries.
    typename Reader::Input loaded[kPointsPerLane] = {};
#pragma unroll
    for (int k = 0; k < kPointsPerLane; ++k) {
      if (k * kLanes + lane < size) loaded[k] = load_once(points + start + k * kLanes + lane);
    }
    Site sites[kPointsPerLane];
    int32_t entries[kPointsPerLane];
#pragma unroll
    for (int k = 0; k < kPointsPerLane; ++k) {
      const bool on_lattice = reader.site(index.lattice, loaded[k], sites[k]);
      entries[k] =
          on_lattice && k * kLanes + lane < size ? root_cell(index, sites[k]).entry : kNoPolygon;
    }

    unsigned open_count = 0;
#pragma unroll
    for (int k = 0; k < kPointsPerLane; ++k) {
      const bool open = entries[k] < kNoPolygon;
      const unsigned open_lanes = __ballot_sync(kAllLanes, open);
      tile.entries[k * kLanes + lane] = entries[k];
      if (open) {
        const unsigned place = open_count + __popc(open_lanes & ((1U << lane) - 1));
        tile.open_sites[place] = sites[k];
        tile.open_positions[place] = k * kLanes + lane;
      }
      open_count += __popc(open_lanes);
    }
    __syncwarp();

    for (unsigned i = lane; i < open_count; i += kLanes) {
      const unsigned position = tile.open_positions[i];
      const Cursor cell{tile.entries[position], index.root_cell_bits};
      tile.entries[position] =
          resolve(index, reader, cell, tile.open_sites[i], points[start + position]);
    }
    __syncwarp();

#pragma unroll
    for (int k = 0; k < kPointsPerLane; ++k) {
      const unsigned position = k * kLanes + lane;
      if (position < size) __stcs(ids + start + position, tile.entries[position]);
    }
  }
}

template <class Reader>
__global__ void __launch_bounds__(kThreads, 12)
    simple_kernel(const __grid_constant__ IndexView index, const __grid_constant__ Reader reader,
                  const typename Reader::Input* __restrict__ points, int32_t* __restrict__ ids,
                  size_t count) {
  for (size_t i = size_t{blockIdx.x} * kThreads + threadIdx.x; i < count;
       i += size_t{gridDim.x} * kThreads) {
    __stcs(ids + i, locate(index, reader, load_once(points + i)));
  }
}

}  // namespace

template <class Reader>
cudaError_t launch_locate(Launch launch, const IndexView& index, const Reader& reader,
                          const typename Reader::Input* points, int32_t* ids, size_t count) {
  static const int variant = getenv("K_VARIANT") ? atoi(getenv("K_VARIANT")) : 1;
  const auto go = [&](auto kernel, size_t per) {
    const auto blocks = std::min<size_t>(count / (kThreads * per) + 1, launch.max_blocks);
    kernel<<<blocks, kThreads, 0, launch.stream>>>(index, reader, points, ids, count);
  };
  if (variant == 0) go(simple_kernel<Reader>, 1);
  if (variant == 1) go(locate_kernel<Reader, 4, 12>, 4);
  if (variant == 2) go(locate_kernel<Reader, 4, 16>, 4);
  if (variant == 3) go(locate_kernel<Reader, 8, 8>, 8);
  if (variant == 4) go(locate_kernel<Reader, 4, 8>, 4);
  return cudaGetLastError();
}

template cudaError_t launch_locate(Launch, const IndexView&, const DoubleReader&, const Point*,
                                   int32_t*, size_t);
template cudaError_t launch_locate(Launch, const IndexView&, const IntegerReader&, const IntPoint*,
                                   int32_t*, size_t);

cudaError_t load_locate_kernels() {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, locate_kernel<DoubleReader, 4, 12>);
  return status != cudaSuccess
             ? status
             : cudaFuncGetAttributes(&attributes, locate_kernel<IntegerReader, 4, 12>);
}

}  // namespace pinpoly::cuda
