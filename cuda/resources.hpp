// One owner for each CUDA resource. All are move-only, and none uses the default stream.
//
// Destructors may run while an exception unwinds, so they ignore errors. CUDA reports a failure of
// queued work again at the next checked call, so none is lost.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "support/pages.hpp"

namespace pinpoly::cuda {

/// Throws a GpuError that says "cannot <action>", and why.
void check(cudaError_t status, std::string_view action);

/// Turns 12090 into "12.9".
std::string version_text(int version);

/// CUDA keeps a current device per host thread, so call this before allocating or launching.
void select_device(int device);

/// A point in a stream that the host, or another stream, can wait for.
class Event {
 public:
  enum class Kind : uint8_t {
    ordering = cudaEventDisableTiming,
    /// It takes a timestamp, and costs more to record.
    timed = cudaEventDefault,
    /// A thread that waits for it sleeps. For the others it spins, which ends a short wait sooner.
    sleeping = cudaEventDisableTiming | cudaEventBlockingSync,
  };

  explicit Event(Kind kind = Kind::ordering);
  void wait() const;
  /// Both events must be timed, and complete.
  double seconds_since(const Event& earlier) const;
  cudaEvent_t get() const noexcept { return handle_.get(); }

 private:
  struct Destroy {
    void operator()(cudaEvent_t event) const noexcept { cudaEventDestroy(event); }
  };
  std::unique_ptr<CUevent_st, Destroy> handle_;
};

/// A non-blocking stream: it never waits for the default stream. Declare it after the buffers that
/// it uses. It is then destroyed first, and finishes its work before they are freed.
class Stream {
 public:
  Stream();
  void wait() const;
  void record(const Event& event) const;
  /// Makes later work on this stream wait for the event's latest recording. The host does not wait.
  void wait_for(const Event& event) const;
  /// Queues a cudaMemcpyAsync. It overlaps other streams' work only if the host memory is pinned.
  void copy(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) const;
  void clear(void* device, size_t bytes) const;
  cudaStream_t get() const noexcept { return handle_.get(); }

 private:
  struct Destroy {
    void operator()(cudaStream_t stream) const noexcept {
      cudaStreamSynchronize(stream);
      cudaStreamDestroy(stream);
    }
  };
  std::unique_ptr<CUstream_st, Destroy> handle_;
};

/// Uninitialised device memory.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  /// `purpose` completes "cannot allocate N MB on the GPU for ...".
  DeviceBuffer(size_t bytes, std::string_view purpose);

  template <class T>
  T* as() const noexcept {
    return static_cast<T*>(memory_.get());
  }

 private:
  struct Free {
    void operator()(void* memory) const noexcept { cudaFree(memory); }
  };
  std::unique_ptr<void, Free> memory_;
};

/// Pinned (page-locked) host memory, which copy engines reach by DMA without a staging copy. It is
/// also mapped into the device's address space, so kernels can access it directly (zero-copy).
///
/// The pages are touched on all cores and then registered, which is several times faster than
/// cudaHostAlloc. They are not write-combined: the CPU reads both arrays of a slot back.
class PinnedBuffer {
 public:
  explicit PinnedBuffer(size_t bytes);

  uint8_t* host() const noexcept { return pages_.as<uint8_t>(); }
  /// The device address of the same bytes, which kernels must use.
  uint8_t* mapped() const noexcept { return mapped_; }

 private:
  struct Unregister {
    void operator()(void* memory) const noexcept { cudaHostUnregister(memory); }
  };
  Pages pages_;
  std::unique_ptr<void, Unregister> registration_;
  uint8_t* mapped_ = nullptr;
};

}  // namespace pinpoly::cuda
