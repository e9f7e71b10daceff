#pragma once

#include <optional>

#include "cuda/laz_kernels.hpp"
#include "cuda/stream_clock.hpp"
#include "engine/gpu.hpp"

namespace pinpoly::cuda {

/// Takes a thousand or two LAZ chunks through the GPU together. docs/cuda.md explains the design.
///
///     [ upload ][ decode ........ ][ match ][ encode ... ][ answers ]   host   [ download ]
///
/// Only the answers say how many bytes there are to download, so the host queues that last step.
class CudaFlight final : public Flight {
 public:
  /// What a device's flights share, with the device's addresses.
  struct Shared {
    int device = 0;
    Transfer transfer = Transfer::memcpy;
    recode::Job job;
    Tables tables;
  };

  /// `shared` must outlive this. `track` numbers the stream in a trace.
  CudaFlight(const Shared& shared, int track, Timeline& timeline);

  void reserve(size_t tasks, size_t cargo_bytes, size_t work_bytes) override;
  recode::Task* tasks() noexcept override { return reinterpret_cast<recode::Task*>(host_); }
  uint8_t* cargo() noexcept override { return host_ + task_bytes_; }
  void launch(size_t tasks, size_t cargo_bytes) override;
  void launch_blocks(size_t first, size_t count) override;
  void wait() override;
  void unload(size_t bytes) override;
  void fetch(uint64_t offset, std::span<uint8_t> into) override;

 private:
  template <class Operation>
  void queue(const char* stage, Operation operation);
  template <class Launch>
  void for_each_kind(const TaskRange& range, const char* stage, Launch launch);
  TaskRange send_tasks(size_t first, size_t count);
  void return_tasks(const TaskRange& range);
  void move(size_t offset, size_t bytes, cudaMemcpyKind direction);

  const Shared* shared_;
  int track_;
  int64_t launches_ = 0;
  StreamClock clock_;
  /// The tasks and then the cargo, and the same again on the device.
  std::optional<PinnedBuffer> pinned_;
  DeviceBuffer mirror_;
  uint8_t* host_ = nullptr;
  uint8_t* mapped_ = nullptr;
  size_t task_bytes_ = 0;
  DeviceBuffer work_;
  DeviceBuffer cargo_used_;
  recode::Hold hold_{};
  Stream stream_;  ///< Last, so that it drains before anything is freed.
};

}  // namespace pinpoly::cuda
