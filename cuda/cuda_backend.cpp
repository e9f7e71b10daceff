#include "cuda/cuda_backend.hpp"

#include <algorithm>

namespace pinpoly::cuda {
namespace {

// Grids. docs/cuda.md gives the measurements behind them.
/// Enough loads in flight to fill the bus, on few enough multiprocessors to leave most free.
constexpr int kUpBlocks = 16;
/// An upload's read requests queue behind a download's writes, so a fast download stalls it. Two
/// blocks spread the ids over the next upload, which moves at least twice the bytes.
constexpr int kDownBlocks = 2;
/// A kernel that fills the GPU keeps the copy kernels out until its last wave, with the bus idle.
constexpr int kSharingBlocksPerMultiprocessor = 6;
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
  const std::scoped_lock lock(mutex_);
  const Lane& lane = lanes_[turn_++ % lanes_.size()];
  const size_t point_size = bytes_per_point(ring_.coding);
  uint8_t* ring = options_.transfer == Transfer::memcpy ? slots_.host() : slots_.mapped();
  const Slot whole = Slot::within(ring, ring_, work.slot);
  for (size_t first = 0; first < work.count;) {
    const size_t count = std::min(work.count - first, options_.chunk_size);
    const Slot host{static_cast<uint8_t*>(whole.points) + first * point_size, whole.ids + first};
    const Piece piece{&lane, work, host, count};
    if (options_.transfer == Transfer::mapped) {
      classify_in_place(piece);
    } else {
      upload_and_classify(piece);
    }
    first += count;
  }
}

void CudaBackend::finish(const Work& work) {
  const Stage stage(*timeline_, "wait", work.chunk);
  {
    const std::scoped_lock lock(mutex_);
    if (held_ && held_->work.slot == work.slot) download_held();  // No upload has followed it.
  }
  finished_[work.slot].wait();
  clock_.collect(work.slot);
}

template <class Operation>
void CudaBackend::queue(const char* stage, const Piece& piece, Operation operation) {
  const ProfilerRange range(stage);
  clock_.time(stage, piece.work, piece.lane->stream, piece.lane->number, operation);
}

void CudaBackend::classify_in_place(const Piece& piece) {
  const Stream& stream = piece.lane->stream;
  const Launch launch{stream.get(), multiprocessors_ * kMappedBlocksPerMultiprocessor};
  queue("kernel", piece, [&] { index_.locate(launch, piece.host, piece.count); });
  stream.record(finished_[piece.work.slot]);
}

void CudaBackend::upload_and_classify(const Piece& piece) {
  const Lane& lane = *piece.lane;
  const Slot device{aligned_like(lane.points, piece.host.points),
                    aligned_like(lane.ids, piece.host.ids)};
  // Uploads take turns. Side by side they would share the bus and all end late together, with
  // the kernels idle until then.
  lane.stream.wait_for(uploaded_);
  queue("upload", piece, [&] {
    copy(lane, device.points, piece.host.points, piece.count * bytes_per_point(ring_.coding),
         cudaMemcpyHostToDevice);
  });
  lane.stream.record(uploaded_);

  // The chunk before goes down while this one is classified and the next comes up. With two
  // streams the next would queue behind that download, so there it must not wait.
  if (held_ && lanes_.size() > 2) held_->lane->stream.wait_for(uploaded_);
  download_held();
  const int blocks = options_.transfer == Transfer::memcpy
                         ? locate_blocks(multiprocessors_)
                         : multiprocessors_ * kSharingBlocksPerMultiprocessor;
  const Launch launch{lane.stream.get(), blocks};
  queue("kernel", piece, [&] { index_.locate(launch, device, piece.count); });
  held_ = piece;
}

void CudaBackend::download_held() {
  if (!held_) return;
  const Piece piece = *held_;
  const Lane& lane = *piece.lane;
  held_.reset();
  queue("download", piece, [&] {
    copy(lane, piece.host.ids, aligned_like(lane.ids, piece.host.ids),
         piece.count * sizeof(int32_t), cudaMemcpyDeviceToHost);
  });
  lane.stream.record(finished_[piece.work.slot]);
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
