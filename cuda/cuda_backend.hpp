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
/// the streams round-robin. Each chunk is uploaded, located [k] and downloaded on its stream:
///
///     stream 0   [ upload 0 ][k]         [down]      [ upload 3 ][k]
///     stream 1               [ upload 1 ][k]         [down]      [ upload 4 ]
///     stream 2                           [ upload 2 ][k]         [down]
///
/// A download is queued only after the next upload. Where copies share one engine or one queue,
/// that upload would otherwise be stuck behind a download that is waiting for its kernel.
///
/// With Transfer::mapped (zero-copy) there are no copies: the kernel reads and writes the slot.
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
  /// A stream and its device buffers. A stream runs in order, so every chunk on it can reuse the
  /// buffers with no further synchronisation.
  struct StreamState {
    int number;
    DeviceBuffer points;
    DeviceBuffer ids;
    Stream stream;
  };

  /// The points of one upload and launch: a whole slot, unless that exceeds the chunk size.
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
  std::optional<Piece> pending_;      ///< The piece whose kernel is queued, but not its download.
  std::vector<StreamState> streams_;  ///< Last, so that the streams drain before anything is freed.
};

}  // namespace pinpoly::cuda
