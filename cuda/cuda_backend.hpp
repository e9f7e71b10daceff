#pragma once

#include <vector>

#include "cuda/device_index.hpp"
#include "cuda/resources.hpp"
#include "cuda/stream_clock.hpp"
#include "engine/gpu.hpp"

namespace pinpoly::cuda {

/// Streams points through the GPU. docs/cuda.md explains the design.
///
/// The slots are one pinned, mapped allocation that the decoders write straight into. Chunks take
/// the streams in turn, and each goes up, through the kernel and down again on its stream:
///
///     stream 0   [ upload 0 ][k][down]               [ upload 3 ][k][down]
///     stream 1               [ upload 1 ][k][down]               [ upload 4 ]
///     stream 2                           [ upload 2 ][k][down]
///
/// Everything is allocated in the constructor, since an allocation between two operations can
/// make the driver serialise them.
class CudaBackend final : public Backend {
 public:
  CudaBackend(const GpuInfo& gpu, const PolygonIndex& index, const Ring& ring,
              const GpuOptions& options, Timeline& timeline);

  Slot slot(size_t slot) const noexcept override;
  size_t lag() const noexcept override { return lanes_.size(); }
  void start(const Work& work) override;
  void finish(const Work& work) override;

 private:
  /// A stream and its device memory. A stream runs in order, so it can reuse that memory for
  /// every chunk with no further synchronisation.
  struct Lane {
    int number;
    DeviceBuffer points;
    DeviceBuffer ids;
    Stream stream;
  };

  void enqueue(const Lane& lane, const Work& work, size_t first, size_t count);
  void copy(const Lane& lane, void* to, const void* from, size_t bytes,
            cudaMemcpyKind direction) const;

  Ring ring_;
  GpuOptions options_;
  int multiprocessors_;
  Timeline* timeline_;
  DeviceIndex index_;
  PinnedBuffer slots_;
  std::vector<Event> finished_;  ///< One for each slot.
  Event uploaded_;               ///< The end of the latest upload, on whichever stream.
  StreamClock clock_;
  size_t turn_ = 0;
  std::vector<Lane> lanes_;  ///< Last, so that the streams drain before anything is freed.
};

/// Blocks for the classifying kernel on device memory: several waves, so that the last is short.
int locate_blocks(int multiprocessors);

}  // namespace pinpoly::cuda
