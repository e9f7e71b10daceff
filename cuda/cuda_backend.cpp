#include "cuda/cuda_backend.hpp"

#include <algorithm>

#include "cuda/transfer.hpp"

namespace pinpoly::cuda {
namespace {

/// Shifts device memory to match a host address modulo 16, so that the copy kernel's vectors are
/// aligned on both sides whatever the chunk size.
template <class T>
T* aligned_like(const DeviceBuffer& buffer, const T* host) {
  return reinterpret_cast<T*>(buffer.as<uint8_t>() + reinterpret_cast<uintptr_t>(host) % 16);
}

}  // namespace

CudaBackend::CudaBackend(const GpuInfo& gpu, const PolygonIndex& index, const Ring& ring,
                         const GpuOptions& options, Timeline& timeline)
    : ring_(ring),
      options_(options),
      device_(gpu.number),
      multiprocessors_(gpu.multiprocessors),
      timeline_(&timeline),
      index_(index),
      slots_(ring.bytes()),
      finished_(ring.slots),
      clock_(timeline, ring.slots),
      streams_(options.streams) {
  const size_t most = std::min(ring.capacity, options.chunk_size);
  int number = options.first_track;
  for (StreamState& state : streams_) {
    state.number = number++;
    if (options.transfer == Transfer::mapped) continue;
    state.points = DeviceBuffer(most * bytes_per_point(ring.coding) + 16, "a stream's points");
    state.ids = DeviceBuffer(most * sizeof(int32_t) + 16, "a stream's ids");
  }
}

Slot CudaBackend::slot(size_t slot) const noexcept {
  return Slot::within(slots_.host(), ring_, slot);
}

void CudaBackend::start(const Work& work) {
  const std::scoped_lock lock(mutex_);
  select_device(device_);
  const StreamState& state = streams_[next_stream_++ % streams_.size()];
  const size_t point_size = bytes_per_point(work.coding);
  uint8_t* ring = options_.transfer == Transfer::memcpy ? slots_.host() : slots_.mapped();
  const Slot whole = Slot::within(ring, ring_, work.slot);
  for (size_t first = 0; first < work.count;) {
    const size_t count = std::min(work.count - first, options_.chunk_size);
    const Slot host{static_cast<uint8_t*>(whole.points) + first * point_size, whole.ids + first};
    const Piece piece{&state, work, host, count};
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
    select_device(device_);
    if (pending_ && pending_->work.slot == work.slot) download_pending();  // No upload followed.
  }
  finished_[work.slot].wait();
  clock_.collect(work.slot);
}

template <class Operation>
void CudaBackend::queue(const char* stage, const Piece& piece, Operation operation) {
  const ProfilerRange range(stage);
  clock_.time(stage, piece.work, piece.state->stream, piece.state->number, operation);
}

void CudaBackend::classify_in_place(const Piece& piece) {
  const Stream& stream = piece.state->stream;
  const Launch launch{stream.get(), locate_blocks(options_.transfer, multiprocessors_)};
  queue("kernel", piece,
        [&] { index_.locate(launch, piece.host, piece.count, piece.work.coding); });
  stream.record(finished_[piece.work.slot]);
}

void CudaBackend::upload_and_classify(const Piece& piece) {
  const StreamState& state = *piece.state;
  const Slot device{aligned_like(state.points, piece.host.points),
                    aligned_like(state.ids, piece.host.ids)};
  // Uploads run one at a time. Concurrent uploads would share the bus and all finish late, leaving
  // the kernels idle until then.
  state.stream.wait_for(uploaded_);
  queue("upload", piece, [&] {
    copy(options_.transfer, state.stream, device.points, piece.host.points,
         piece.count * bytes_per_point(piece.work.coding), cudaMemcpyHostToDevice);
  });
  state.stream.record(uploaded_);

  // The previous chunk downloads after this upload, during this kernel and the next upload. With
  // only two streams the next upload queues behind that download, so there it must not be delayed.
  if (pending_ && streams_.size() > 2) pending_->state->stream.wait_for(uploaded_);
  download_pending();
  const Launch launch{state.stream.get(), locate_blocks(options_.transfer, multiprocessors_)};
  queue("kernel", piece, [&] { index_.locate(launch, device, piece.count, piece.work.coding); });
  pending_ = piece;
}

void CudaBackend::download_pending() {
  if (!pending_) return;
  const Piece piece = *pending_;
  const StreamState& state = *piece.state;
  pending_.reset();
  queue("download", piece, [&] {
    copy(options_.transfer, state.stream, piece.host.ids, aligned_like(state.ids, piece.host.ids),
         piece.count * sizeof(int32_t), cudaMemcpyDeviceToHost);
  });
  state.stream.record(finished_[piece.work.slot]);
}

}  // namespace pinpoly::cuda
