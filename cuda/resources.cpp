#include "cuda/resources.hpp"

#include <algorithm>

#include "cuda/open_gpu.hpp"
#include "support/error.hpp"

namespace pinpoly::cuda {
namespace {

size_t megabytes(size_t bytes) { return (bytes + 999'999) / 1'000'000; }

}  // namespace

void check(cudaError_t status, std::string_view action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears the error, or the next launch check would report it again.
  if (status == cudaErrorMemoryAllocation) {
    throw GpuOutOfMemory(
        "cannot {}: out of memory\n  Stop other programs on the GPU, lower --chunk-size, "
        "--streams or --memory, or use --backend cpu.",
        action);
  }
  throw GpuError("cannot {}: {}", action, cudaGetErrorString(status));
}

std::string version_text(int version) {
  return fmt::format("{}.{}", version / 1000, version % 1000 / 10);
}

int count_gpus() {
  int driver = 0;
  check(cudaDriverGetVersion(&driver), "read the NVIDIA driver's version");
  if (driver == 0) throw GpuError("no NVIDIA driver is installed");
  int devices = 0;
  const cudaError_t status = cudaGetDeviceCount(&devices);
  if (status == cudaErrorInsufficientDriver) {
    throw GpuError("the NVIDIA driver supports CUDA {}, and this pinpoly needs {}.0 or later",
                   version_text(driver), CUDART_VERSION / 1000);
  }
  if (status == cudaErrorNoDevice) {
    throw GpuError("the NVIDIA driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all");
  }
  check(status, "find a GPU");
  return devices;
}

void select_device(int device) { check(cudaSetDevice(device), "create a CUDA context"); }

Event::Event(Kind kind) {
  cudaEvent_t event = nullptr;
  check(cudaEventCreateWithFlags(&event, static_cast<unsigned>(kind)), "create a CUDA event");
  handle_.reset(event);
}

void Event::wait() const { check(cudaEventSynchronize(get()), "finish a chunk on the GPU"); }

double Event::seconds_since(const Event& earlier) const {
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, earlier.get(), get()), "read a CUDA event's time");
  return milliseconds / 1e3;
}

Stream::Stream() {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a CUDA stream");
  handle_.reset(stream);
}

void Stream::wait() const { check(cudaStreamSynchronize(get()), "finish queued GPU work"); }

void Stream::record(const Event& event) const {
  check(cudaEventRecord(event.get(), get()), "record a CUDA event");
}

void Stream::wait_for(const Event& event) const {
  check(cudaStreamWaitEvent(get(), event.get(), cudaEventWaitDefault), "order two CUDA streams");
}

void Stream::copy(void* to, const void* from, size_t bytes, cudaMemcpyKind direction) const {
  check(cudaMemcpyAsync(to, from, bytes, direction, get()),
        direction == cudaMemcpyHostToDevice ? "copy to the GPU" : "copy from the GPU");
}

void Stream::clear(void* device, size_t bytes) const {
  check(cudaMemsetAsync(device, 0, bytes, get()), "clear memory on the GPU");
}

DeviceBuffer::DeviceBuffer(size_t bytes, std::string_view purpose) {
  void* memory = nullptr;
  check(cudaMalloc(&memory, std::max<size_t>(bytes, 1)),
        fmt::format("allocate {} MB on the GPU for {}", megabytes(bytes), purpose));
  memory_.reset(memory);
}

PinnedBuffer::PinnedBuffer(size_t bytes) : pages_(bytes) {
  populate_pages(host(), pages_.size());
  check(cudaHostRegister(host(), pages_.size(), cudaHostRegisterMapped | cudaHostRegisterPortable),
        fmt::format("pin {} MB of host memory", megabytes(bytes)));
  registration_.reset(host());
  void* mapped = nullptr;
  check(cudaHostGetDevicePointer(&mapped, host(), 0), "map host memory for the GPU");
  mapped_ = static_cast<uint8_t*>(mapped);
}

}  // namespace pinpoly::cuda
