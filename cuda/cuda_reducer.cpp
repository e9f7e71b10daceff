#include "cuda/cuda_reducer.hpp"

#include "cuda/transfer.hpp"
#include "index/locate_all.hpp"

namespace pinpoly::cuda {

CudaReducer::CudaReducer(const GpuInfo& gpu, const PolygonIndex& index, const Ring& ring,
                         const Reduction& reduction, const GpuOptions& options, Timeline& timeline)
    : host_index_(&index),
      ring_(ring),
      transfer_(options.transfer),
      first_track_(options.first_track),
      device_(gpu.number),
      multiprocessors_(gpu.multiprocessors),
      timeline_(&timeline),
      index_(index),
      totals_(reduction),
      slots_(ring.bytes() + ring.slots * sizeof(ReduceStatus)),
      finished_(ring.slots),
      clock_(timeline, ring.slots),
      drains_at_start_(ring.slots),
      streams_(options.streams) {
  for (StreamState& state : streams_) {
    state.slot = DeviceBuffer(ring.slot_bytes(), "a stream's points");
    state.status = DeviceBuffer(sizeof(ReduceStatus), "a stream's status");
  }
}

const ReduceStatus& CudaReducer::status(size_t slot) const noexcept {
  return reinterpret_cast<const ReduceStatus*>(slots_.host() + ring_.bytes())[slot];
}

void CudaReducer::start(const Work& work) {
  const std::scoped_lock lock(mutex_);
  select_device(device_);
  const auto number = static_cast<int>(next_stream_++ % streams_.size());
  const StreamState& state = streams_[number];
  drains_at_start_[work.slot] = drains_;
  const auto queue = [&](const char* stage, auto operation) {
    const ProfilerRange range(stage);
    clock_.time(stage, work, state.stream, first_track_ + number, operation);
  };

  uint8_t* ring = transfer_ == Transfer::memcpy ? slots_.host() : slots_.mapped();
  const Slot host = Slot::within(ring, ring_, work.slot);
  Slot device = Slot::within(state.slot.as<uint8_t>(), ring_, 0);
  if (transfer_ == Transfer::mapped) {
    device = {host.points, device.ids, host.columns};
  } else {
    // The columns follow the points in memory, so one copy uploads both.
    queue("upload", [&] {
      copy(transfer_, state.stream, device.points, host.points, ring_.input_bytes(work.count),
           cudaMemcpyHostToDevice);
    });
  }
  const Launch launch{state.stream.get(), locate_blocks(transfer_, multiprocessors_)};
  queue("kernel", [&] {
    index_.locate(launch, device, work.count, work.coding);
    totals_.add(launch, index_, device, ring_.column_stride(), work,
                state.status.as<ReduceStatus>());
  });
  state.stream.copy(const_cast<ReduceStatus*>(&status(work.slot)), state.status.as<void>(),
                    sizeof(ReduceStatus), cudaMemcpyDeviceToHost);
  state.stream.record(finished_[work.slot]);
}

void CudaReducer::finish(const Work& work) {
  const Stage stage(*timeline_, "wait", work.chunk);
  finished_[work.slot].wait();
  clock_.collect(work.slot);
  if (status(work.slot).full == 0) return;
  {
    const std::scoped_lock lock(mutex_);
    if (drains_at_start_[work.slot] == drains_) drain();  // Unless another chunk already did.
  }
  locate_all(*host_index_, work.coding, slot(work.slot).points, work.count, slot(work.slot).ids);
}

std::optional<size_t> CudaReducer::totalled(size_t slot) const noexcept {
  return status(slot).full == 0 ? std::optional<size_t>(status(slot).matched) : std::nullopt;
}

void CudaReducer::drain() {
  select_device(device_);
  for (const StreamState& state : streams_) state.stream.wait();
  totals_.drain();
  ++drains_;
}

}  // namespace pinpoly::cuda
