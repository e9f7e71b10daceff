// Takes one subtree of COPC through the GPU. docs/cuda.md explains the design.
//
//     [ upload ][ keys ][ sort ][ keys ][ sort ][ gather ]  host  [ encode ....... ][ download ]
#include "cuda/octree_stream.hpp"

#include <cstring>
#include <utility>

#include "cuda/laz_kernels.hpp"
#include "cuda/octree_kernels.hpp"
#include "cuda/resources.hpp"
#include "support/error.hpp"
#include "support/threads.hpp"

namespace pinpoly::cuda {
namespace {

using gpu_laz::Task;

/// The pinned buffer has two halves of this size. The host fills or empties one while the copy
/// engine works on the other.
constexpr size_t kHalfBytes = size_t{4} << 20;

class CudaOctreeStream final : public gpu_laz::OctreeStream {
 public:
  explicit CudaOctreeStream(int device) : device_(device), pinned_(2 * kHalfBytes) {}

  /// Freeing memory stalls the whole device, so the buffer has room for a somewhat larger subtree.
  void reserve(size_t work_bytes) override {
    select_device(device_);
    if (work_bytes <= work_bytes_) return;
    work_ = {};
    work_bytes_ = 0;
    work_ = DeviceBuffer(work_bytes + work_bytes / 8, "building an octree");
    work_bytes_ = work_bytes + work_bytes / 8;
  }

  std::vector<gpu_laz::NodeStart> sort(const octree::Subtree& tree,
                                       const octree::SubtreeBuilder::Reader& read) override {
    const size_t points = tree.points;
    size_t used = 0;
    const auto take = [&](size_t bytes) {
      return work_.as<uint8_t>() + std::exchange(used, used + (bytes + 255) / 256 * 256);
    };
    SortMemory memory{.sorted_records = take(points * tree.layout.size)};
    uint8_t* records = take(points * tree.layout.size);
    memory.records = records;
    for (octree::Key*& keys : memory.keys)
      keys = reinterpret_cast<octree::Key*>(take(points * sizeof(octree::Key)));
    memory.starts = reinterpret_cast<gpu_laz::NodeStart*>(take(points * sizeof(*memory.starts)));
    memory.nodes = reinterpret_cast<uint32_t*>(take(sizeof(uint32_t)));
    check(measure_sort(tree.points, memory.temporary_bytes), "plan a sort");
    memory.temporary = take(memory.temporary_bytes);
    if (used > work_bytes_) throw GpuError("cannot sort {} points: too little memory", points);

    upload(records, points * tree.layout.size, read);
    stream_.clear(memory.nodes, sizeof(uint32_t));
    check(launch_sort(stream_.get(), tree, memory), "launch the octree's kernels");
    uint32_t nodes = 0;
    download(memory.nodes, &nodes, sizeof nodes);
    std::vector<gpu_laz::NodeStart> starts(nodes);
    download(memory.starts, starts.data(), nodes * sizeof(starts[0]));
    return starts;
  }

  void encode(std::span<Task> tasks) override {
    // The first 16 bytes are for BatchMemory::staging_used. No output is staged.
    const size_t bytes = 16 + tasks.size_bytes();
    if (bytes > task_bytes_) {
      tasks_ = DeviceBuffer(std::max<size_t>(2 * bytes, 4 << 20), "an octree's nodes");
      task_bytes_ = std::max<size_t>(2 * bytes, 4 << 20);
    }
    uint8_t* on_device = tasks_.as<uint8_t>() + 16;
    stream_.clear(tasks_.as<void>(), 16);
    const auto* next = reinterpret_cast<const uint8_t*>(tasks.data());
    upload(on_device, tasks.size_bytes(), [&](std::span<uint8_t> into) {
      std::memcpy(into.data(), std::exchange(next, next + into.size()), into.size());
    });
    const gpu_laz::BatchMemory memory{reinterpret_cast<Task*>(on_device), nullptr, 0,
                                      tasks_.as<uint64_t>(), work_.as<uint8_t>()};
    check(
        launch_encode_blocks({stream_.get(), memory, 0, static_cast<uint32_t>(tasks.size())}, true),
        "launch a LAZ kernel");
    stream_.record(encoded_);
    encoded_.wait();
    download(on_device, tasks.data(), tasks.size_bytes());
  }

  void fetch(uint64_t offset, std::span<uint8_t> into) override {
    download(work_.as<uint8_t>() + offset, into.data(), into.size());
  }

 private:
  void upload(uint8_t* to, size_t bytes, const octree::SubtreeBuilder::Reader& read) {
    for (size_t done = 0; done < bytes; done += kHalfBytes) {
      const size_t half = done / kHalfBytes % 2;
      const std::span part(pinned_.host() + half * kHalfBytes, std::min(bytes - done, kHalfBytes));
      copied_[half].wait();
      read(part);
      stream_.copy(to + done, part.data(), part.size(), cudaMemcpyHostToDevice);
      stream_.record(copied_[half]);
    }
  }

  /// The host waits for the kernels first. A copy that waited for them in the copy engine's queue
  /// would hold up the other streams' copies.
  void download(const void* from, void* to, size_t bytes) {
    stream_.wait();
    for (size_t done = 0; done < bytes; done += 2 * kHalfBytes) {
      const size_t count = std::min(bytes - done, 2 * kHalfBytes);
      stream_.copy(pinned_.host(), static_cast<const uint8_t*>(from) + done, count,
                   cudaMemcpyDeviceToHost);
      stream_.wait();
      std::memcpy(static_cast<uint8_t*>(to) + done, pinned_.host(), count);
    }
  }

  int device_;
  PinnedBuffer pinned_;
  std::array<Event, 2> copied_{Event(), Event()};
  Event encoded_{Event::Kind::sleeping};
  DeviceBuffer work_;
  size_t work_bytes_ = 0;
  DeviceBuffer tasks_;
  size_t task_bytes_ = 0;
  Stream stream_;  ///< Last, so that the stream drains before any buffer is freed.
};

}  // namespace

gpu_laz::OctreeDevice octree_device(int device) {
  select_device(device);
  check(load_encode_kernels(), "load the LAZ kernels");
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "read the GPU's free memory");
  int has_watchdog = 0;
  check(cudaDeviceGetAttribute(&has_watchdog, cudaDevAttrKernelExecTimeout, device),
        "read the GPU's properties");
  // The decoder's batches may still grow.
  return {free / 2, has_watchdog != 0, [device] {
            select_device(device);
            std::unique_ptr<gpu_laz::OctreeStream> stream;
            // Pinning touches the pages in parallel, and this thread must not take up another
            // subtree meanwhile, which could wait for this stream.
            isolated_for(1, [&](size_t) { stream = std::make_unique<CudaOctreeStream>(device); });
            return stream;
          }};
}

}  // namespace pinpoly::cuda
