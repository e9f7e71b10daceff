#include "cuda/cuda_backend.hpp"

#include <algorithm>

namespace pinpoly::cuda {
namespace {

// Grids. docs/cuda.md gives the measurements behind them.
/// Enough loads in flight to fill the bus, on few enough multiprocessors to leave most free.
constexpr int kUpBlocks = 16;
/// An upload's read requests queue behind a download's writes, so a fast download stalls it. One
/// block spreads the ids over the next upload, which moves at least twice the bytes.
constexpr int kDownBlocks = 1;
/// On mapped memory the bus is the limit, and a small grid lets the next stream's kernel start.
constexpr int kMappedBlocksPerMultiprocessor = 2;

/// Shifts device memory to match a host address modulo 16, so that the copy kernel's vectors are
/// aligned on both sides whatever the chunk size.
template <class T>
T* aligned_like(const DeviceBuffer& buffer, const T* host) {
  return reinterpret_cast<T*>(buffer.as<uint8_t>() + reinterpret_cast<uintptr_t>(host) % 16);
}

}  // namespace

int locate_blocks(int multiprocessors) { return multiprocessors * 96; }

CudaBackend::CudaBackend(const GpuInfo& gpu, const PolygonIndex& index, const Ring& ring,
                         const GpuOptions& options, Timeline& timeline)
    : ring_(ring),
      options_(options),
      multiprocessors_(gpu.multiprocessors),
      timeline_(&timeline),
      index_(index, ring.coding),
      slots_(ring.bytes()),
      finished_(ring.slots),
      clock_(timeline, ring.slots),
      lanes_(options.streams) {
  const size_t most = std::min(ring.capacity, options.chunk_size);
  int number = 0;
  for (Lane& lane : lanes_) {
    lane.number = number++;
    if (options.transfer == Transfer::mapped) continue;
    lane.points = DeviceBuffer(most * bytes_per_point(ring.coding) + 16, "a stream's points");
    lane.ids = DeviceBuffer(most * sizeof(int32_t) + 16, "a stream's ids");
  }
}

Slot CudaBackend::slot(size_t slot) const noexcept {
  return Slot::within(slots_.host(), ring_, slot);
}

void CudaBackend::start(const Work& work) {
  const Lane& lane = lanes_[turn_++ % lanes_.size()];
  for (size_t first = 0; first < work.count;) {
    const size_t count = std::min(work.count - first, options_.chunk_size);
    enqueue(lane, work, first, count);
    first += count;
  }
  lane.stream.record(finished_[work.slot]);
}

void CudaBackend::finish(const Work& work) {
  const Stage stage(*timeline_, "wait", work.chunk);
  finished_[work.slot].wait();
  clock_.collect(work.slot);
}

void CudaBackend::enqueue(const Lane& lane, const Work& work, size_t first, size_t count) {
  const auto queue = [&](const char* stage, auto operation) {
    const ProfilerRange range(stage);
    clock_.time(stage, work, lane.stream, lane.number, operation);
  };
  const size_t point_size = bytes_per_point(ring_.coding);
  uint8_t* ring = options_.transfer == Transfer::memcpy ? slots_.host() : slots_.mapped();
  const Slot whole = Slot::within(ring, ring_, work.slot);
  const Slot host{static_cast<uint8_t*>(whole.points) + first * point_size, whole.ids + first};

  if (options_.transfer == Transfer::mapped) {
    const int blocks = multiprocessors_ * kMappedBlocksPerMultiprocessor;
    queue("kernel", [&] { index_.locate({lane.stream.get(), blocks}, host, count); });
    return;
  }

  // Uploads take turns. Side by side they would share the bus and all end late together, with
  // the kernels idle until then.
  const Slot device{aligned_like(lane.points, host.points), aligned_like(lane.ids, host.ids)};
  lane.stream.wait_for(uploaded_);
  queue("upload", [&] {
    copy(lane, device.points, host.points, count * point_size, cudaMemcpyHostToDevice);
  });
  lane.stream.record(uploaded_);
  queue("kernel", [&] {
    index_.locate({lane.stream.get(), locate_blocks(multiprocessors_)}, device, count);
  });
  queue("download",
        [&] { copy(lane, host.ids, device.ids, count * sizeof(int32_t), cudaMemcpyDeviceToHost); });
}

void CudaBackend::copy(const Lane& lane, void* to, const void* from, size_t bytes,
                       cudaMemcpyKind direction) const {
  if (options_.transfer == Transfer::memcpy) {
    lane.stream.copy(to, from, bytes, direction);
  } else {
    const int blocks = direction == cudaMemcpyHostToDevice ? kUpBlocks : kDownBlocks;
    check(launch_copy({lane.stream.get(), blocks}, to, from, bytes), "launch a copy kernel");
  }
}

}  // namespace pinpoly::cuda
