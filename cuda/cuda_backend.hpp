#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "backend/gpu.hpp"
#include "cuda/device_index.hpp"
#include "cuda/resources.hpp"
#include "cuda/stream_clock.hpp"

namespace pinpoly::cuda {

/// Streams points through the GPU. docs/cuda.md explains the design.
///
/// The slots are one pinned, mapped allocation that the decoders write straight into. Chunks take
/// the streams in turn, and each goes up, through the kernel and down again on its stream:
///
///     stream 0   [ upload 0 ][k]         [down]      [ upload 3 ][k]
///     stream 1               [ upload 1 ][k]         [down]      [ upload 4 ]
///     stream 2                           [ upload 2 ][k]         [down]
///
/// A download is held back until the next upload has been queued. Where copies share one engine
/// or one queue, that upload would otherwise stand behind a download that waits for its kernel.
///
/// Everything is allocated in the constructor, since an allocation between two operations can
/// make the driver serialise them.
class CudaBackend final : public Backend {
 public:
  CudaBackend(const GpuInfo& gpu, const PolygonIndex& index, const Ring& ring,
              const GpuOptions& options, Timeline& timeline);

  Slot slot(size_t slot) const noexcept override;
  size_t lag() const noexcept override { return streams_.size(); }
  void start(const Work& work) override;
  void finish(const Work& work) override;

 private:
  /// A stream and its device memory. A stream runs in order, so it can reuse that memory for
  /// every chunk with no further synchronisation.
  struct StreamState {
    int number;
    DeviceBuffer points;
    DeviceBuffer ids;
    Stream stream;
  };

  /// The points of a slot that travel together: all of them, unless they exceed the chunk size.
  struct Piece {
    const StreamState* state;
    Work work;
    Slot host;
    size_t count;
  };

  /// Calls `operation`, which queues one step of the piece, within a profiler range and a timer.
  template <class Operation>
  void queue(const char* stage, const Piece& piece, Operation operation);
  void classify_in_place(const Piece& piece);
  void upload_and_classify(const Piece& piece);
  void download_pending();

  Ring ring_;
  GpuOptions options_;
  int device_;
  int multiprocessors_;
  Timeline* timeline_;
  DeviceIndex index_;
  PinnedBuffer slots_;
  std::vector<Event> finished_;  ///< One for each slot.
  Event uploaded_;               ///< The end of the latest upload, on whichever stream.
  StreamClock clock_;
  std::mutex mutex_;  ///< Held while work is queued.
  size_t next_stream_ = 0;
  std::optional<Piece> pending_;      ///< Its kernel is queued, and its download is not.
  std::vector<StreamState> streams_;  ///< Last, so that the streams drain before anything is freed.
};

}  // namespace pinpoly::cuda
