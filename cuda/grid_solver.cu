// The executor of terrain/iteration.hpp on a GPU. Kernels, copies and allocations are all queued on
// one stream. docs/cuda.md explains the design.
#include <mutex>

#include "cuda/grid_solver.hpp"
#include "cuda/stencil_kernel.hpp"
#include "cuda/stream_clock.hpp"
#include "terrain/draping.hpp"
#include "terrain/estimating.hpp"

namespace pinpoly::cuda {
namespace {

using terrain::Plane;
using terrain::Size;

template <class Work>
__global__ void each_kernel(const Work work, const Size size) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  const int y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  if (size.holds(x, y)) work(x, y);
}

dim3 blocks_over(Size size, int width, int height) {
  return dim3((size.width + width - 1) / width, (size.height + height - 1) / height);
}

class GpuExecutor {
 public:
  struct Release {
    cudaStream_t stream;
    void operator()(void* memory) const noexcept { cudaFreeAsync(memory, stream); }
  };
  template <class T>
  struct Owned : Plane<T> {
    std::unique_ptr<void, Release> memory;
  };

  GpuExecutor(int device, bool fused, Timeline& timeline)
      : fused_(fused),
        clock_(timeline, 1),
        on_host_(2 * sizeof(uint32_t)),
        on_device_(2 * sizeof(uint32_t), "a solver's flags") {
    // By default the pool returns freed memory to the driver at every synchronisation.
    cudaMemPool_t pool = nullptr;
    uint64_t keep = UINT64_MAX;
    check(cudaDeviceGetDefaultMemPool(&pool, device), "find the GPU's memory pool");
    check(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &keep),
          "set up the GPU's memory pool");
    stream_.clear(on_device_.as<void>(), 2 * sizeof(uint32_t));
  }

  /// Allocation and release are stream-ordered, so neither synchronises the device.
  template <class T>
  Owned<T> make(Size size) const {
    void* memory = nullptr;
    check(cudaMallocAsync(&memory, size.cells() * sizeof(T), stream_.get()),
          "allocate a grid on the GPU");
    return {{static_cast<T*>(memory), size}, {memory, {stream_.get()}}};
  }
  /// A grid is copied once each way for hundreds of steps, so pinning its memory would not pay.
  template <class T>
  Owned<T> upload(Plane<T> plane) {
    Owned<T> copy = make<T>(plane.size);
    queue("upload", [&] {
      stream_.copy(copy.cells, plane.cells, plane.size.cells() * sizeof(T), cudaMemcpyHostToDevice);
    });
    return copy;
  }
  template <class T>
  void download(Plane<T> from, Plane<T> to) {
    queue("download", [&] {
      stream_.copy(to.cells, from.cells, from.size.cells() * sizeof(T), cudaMemcpyDeviceToHost);
    });
    stream_.wait();
    clock_.collect(0);
  }

  template <class Work>
  void each(Size size, const Work& work) {
    queue("kernel", [&] {
      each_kernel<<<blocks_over(size, 64, 4), dim3(64, 4), 0, stream_.get()>>>(work, size);
    });
  }

  template <class Rule, class Value>
  void step(const Rule& rule, Plane<Value> from, Plane<Value> onto, uint32_t round) {
    launch<1>(rule, StencilPlanes<Value>{from, onto.cells, onto.cells}, round);
  }
  template <class Rule, class Value>
  void stride(const Rule& rule, terrain::StepBuffers<GpuExecutor, Value>& buffers, uint32_t round) {
    if (!fused_) return terrain::stride_by_steps(*this, rule, buffers, round);
    launch<terrain::kStride>(
        rule,
        StencilPlanes<Value>{buffers.now, buffers.earlier.cells, buffers.spare_now.cells,
                             buffers.spare_earlier.cells},
        round);
    std::swap(buffers.now, buffers.spare_now);
    std::swap(buffers.earlier, buffers.spare_earlier);
  }

  // A flag holds the number of the last round in which a cell moved, so it never needs a reset. Two
  // flags alternate, because the next round runs while the host reads this round's flag.
  uint32_t begin_round() noexcept { return ++rounds_; }
  void end_round(uint32_t round) const { stream_.record(ends_[round % 2]); }
  bool moved(uint32_t round) const {
    ends_[round % 2].wait();
    return reinterpret_cast<volatile uint32_t*>(on_host_.host())[round % 2] == round;
  }

 private:
  template <class Operation>
  void queue(const char* stage, Operation operation) {
    clock_.time(stage, {}, stream_, 0, operation);
    check(cudaGetLastError(), "launch a solver's kernel");
  }

  template <int Steps, class Rule, class Value>
  void launch(const Rule& rule, StencilPlanes<Value> planes, uint32_t round) {
    const MovedFlag flag{round, on_device_.as<uint32_t>() + round % 2,
                         reinterpret_cast<uint32_t*>(on_host_.mapped()) + round % 2};
    const dim3 blocks =
        blocks_over(planes.now.size, kTileWidth - 2 * Steps, kTileHeight - 2 * Steps);
    queue("stencil", [&] {
      stencil_kernel<Steps><<<blocks, dim3(kTileWidth, kTileHeight / kColumn), 0, stream_.get()>>>(
          rule, planes, flag);
    });
  }

  bool fused_;
  StreamClock clock_;
  PinnedBuffer on_host_;
  DeviceBuffer on_device_;
  std::array<Event, 2> ends_;
  uint32_t rounds_ = 0;
  Stream stream_;  ///< Last, so that it drains before anything is freed.
};

class GridSolver final : public terrain::Solver {
 public:
  GridSolver(int device, bool fused, Timeline& timeline)
      : device_(device), executor_(device, fused, timeline) {}

  terrain::Progress drape(const terrain::ClothSettings& settings, Plane<float> lowest,
                          Plane<terrain::GroundCell> ground) override {
    select_device(device_);
    return terrain::Draping(executor_, settings, lowest).run(ground);
  }
  terrain::Progress relax(const terrain::RedBlack& grid) override {
    select_device(device_);
    return terrain::relax(executor_, grid);
  }
  void estimate(const terrain::Centroids& centroids, Plane<double> heights) override {
    const std::scoped_lock lock(mutex_);
    select_device(device_);
    terrain::estimate(executor_, centroids, heights);
  }

 private:
  int device_;
  std::mutex mutex_;
  GpuExecutor executor_;
};

}  // namespace

std::unique_ptr<terrain::Solver> make_grid_solver(int device, bool fused, Timeline& timeline) {
  select_device(device);
  return std::make_unique<GridSolver>(device, fused, timeline);
}

}  // namespace pinpoly::cuda
