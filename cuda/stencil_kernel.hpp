// The one kernel behind the cloth, the spreading of ground and the relaxation. Device only.
//
// A block loads a tile with a halo of one cell for each fused step. Every step invalidates one more
// ring of the halo, whose neighbours belong to other blocks, and only the inner cells are stored.
// So blocks never communicate during a launch, and its end is the only grid-wide barrier.
#pragma once

#include "terrain/plane.hpp"

namespace pinpoly::cuda {

constexpr int kTileWidth = 64;
constexpr int kTileHeight = 32;
/// A thread keeps this many cells of a column in registers, so vertical neighbours need no load.
constexpr int kColumn = 8;
constexpr int kStencilThreads = kTileWidth * kTileHeight / kColumn;

/// Tells the host that a cell has moved, through a flag in mapped memory instead of a download.
struct MovedFlag {
  uint32_t round = 0;  ///< Zero if this launch is not checked.
  uint32_t* on_device = nullptr;
  uint32_t* on_host = nullptr;  ///< A mapped address.

  /// Only the first block with a moved cell writes across the bus. Every thread must call this.
  __device__ void report(bool moved) const {
    if (round == 0 || __syncthreads_or(moved) == 0 || threadIdx.x + threadIdx.y != 0) return;
    if (__ldcg(on_device) != round && atomicExch(on_device, round) != round) *on_host = round;
  }
};

template <class Value>
struct StencilPlanes {
  terrain::Plane<Value> now;
  const Value* earlier;
  /// With one step this may alias `earlier`: a thread reads only the cells that it then overwrites.
  Value* next;
  Value* before_next;  ///< Written only if there are several steps.
};

template <int Steps, class Rule, class Value>
__global__ void __launch_bounds__(kStencilThreads)
    stencil_kernel(const Rule rule, const StencilPlanes<Value> planes, const MovedFlag flag) {
  // Steps alternate between two tiles, so that each step needs only one barrier.
  __shared__ Value tiles[Steps > 1 ? 2 : 1][kTileHeight][kTileWidth];
  const terrain::Size size = planes.now.size;
  const int u = static_cast<int>(threadIdx.x);
  const int top = static_cast<int>(threadIdx.y) * kColumn;
  const int x = static_cast<int>(blockIdx.x) * (kTileWidth - 2 * Steps) - Steps + u;
  const int y = static_cast<int>(blockIdx.y) * (kTileHeight - 2 * Steps) - Steps + top;
  const auto within = [&](int i, int halo) {
    return u >= halo && u < kTileWidth - halo && top + i >= halo && top + i < kTileHeight - halo &&
           size.holds(x, y + i);
  };
  const auto place = [&](int i) { return static_cast<ptrdiff_t>(y + i) * size.width + x; };

  Value now[kColumn] = {};
  Value earlier[kColumn] = {};
  typename Rule::Input input[kColumn] = {};
#pragma unroll
  for (int i = 0; i < kColumn; ++i) {
    if (within(i, 0)) now[i] = planes.now.cells[place(i)];
    if (!within(i, 1)) continue;
    earlier[i] = planes.earlier[place(i)];
    input[i] = rule.input(x, y + i);
  }

  const int left = u > 0 && x > 0 ? u - 1 : u;
  const int right = u + 1 < kTileWidth && x + 1 < size.width ? u + 1 : u;
  bool moved = false;
#pragma unroll
  for (int step = 0; step < Steps; ++step) {
    auto& tile = tiles[step % 2];
#pragma unroll
    for (int i = 0; i < kColumn; ++i) tile[top + i][u] = now[i];
    __syncthreads();
    Value before = tile[max(top - 1, 0)][u];
    const Value beyond = tile[min(top + kColumn, kTileHeight - 1)][u];
#pragma unroll
    for (int i = 0; i < kColumn; ++i) {
      const Value centre = now[i];
      const Value after = i + 1 < kColumn ? now[i + 1] : beyond;
      now[i] = rule.next(input[i],
                         {centre, tile[top + i][left], tile[top + i][right],
                          y + i > 0 ? before : centre, y + i + 1 < size.height ? after : centre},
                         earlier[i]);
      if (step == Steps - 1)
        moved |= within(i, Steps) && rule.moved(input[i], centre, earlier[i], now[i]);
      before = earlier[i] = centre;
    }
  }

#pragma unroll
  for (int i = 0; i < kColumn; ++i) {
    if (!within(i, Steps)) continue;
    planes.next[place(i)] = now[i];
    if (Steps > 1) planes.before_next[place(i)] = earlier[i];
  }
  flag.report(moved);
}

}  // namespace pinpoly::cuda
