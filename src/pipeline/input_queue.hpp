#pragma once

#include <deque>

#include "gpu_laz/scheduler.hpp"
#include "pipeline/consumer.hpp"

namespace pinpoly {

/// Decides which input gives a scan its next chunk. It opens inputs ahead of their turn, so the
/// ring of chunks never drains between files.
class InputQueue {
 public:
  /// Opens the input of that number, or returns null if it has failed. Called once for each input.
  using Open = std::function<std::shared_ptr<OpenInput>(size_t)>;

  InputQueue(size_t inputs, Open open) : open_(std::move(open)), waiting_(inputs) {}

  /// Has GPUs decode the inputs' chunks ahead of the scan. This sets `options.open`.
  void decode_on(const std::vector<std::shared_ptr<LazDevice>>& devices,
                 gpu_laz::GpuLazScheduler::Options options, Log& log);
  /// Opens one of the next `count` inputs, if any of those is still closed. Thread-safe.
  void open_ahead(size_t count);
  /// How many inputs have had a turn. Thread-safe.
  size_t started() const noexcept { return next_; }

  // One thread at a time calls these two.

  /// Returns the input whose turn it is, or null at the end. Any GPU result for its next chunk has
  /// arrived.
  std::shared_ptr<OpenInput> take();
  /// Returns an input that may have more chunks.
  void put_back(std::shared_ptr<OpenInput> input) { reading_.push_back(std::move(input)); }

 private:
  struct Waiting {
    std::mutex mutex;
    bool opened = false;
    std::shared_ptr<OpenInput> input;
  };

  std::shared_ptr<OpenInput> opened(size_t number, bool takes);

  Open open_;
  std::deque<Waiting> waiting_;
  std::atomic<size_t> next_{0};
  std::atomic<size_t> next_ahead_{1};
  size_t most_reading_ = 1;
  std::deque<std::shared_ptr<OpenInput>> reading_;  ///< These take turns.
  std::optional<gpu_laz::GpuLazScheduler> gpu_;
};

}  // namespace pinpoly
