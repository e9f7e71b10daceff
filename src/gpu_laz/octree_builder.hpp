// Builds the subtrees of COPC on a device. The `cuda` module implements OctreeStream.
#pragma once

#include "gpu_laz/task.hpp"
#include "octree/builder.hpp"

namespace pinpoly::gpu_laz {

/// Where a node's points start among those that are sorted by node.
struct NodeStart {
  uint32_t first;
  int level;
};

/// A stream of a device, with its memory. One thread uses it at a time, and every call waits.
class OctreeStream : public Interface {
 public:
  /// What `sort` takes of the work memory, beside the sorted records.
  static constexpr size_t sort_bytes(const laz::RecordLayout& layout, size_t points) noexcept {
    return points * (layout.size + 3 * sizeof(octree::Key) + sizeof(NodeStart) + 4) + (4 << 20);
  }

  /// Makes the work memory at least this large. Its contents are lost.
  virtual void reserve(size_t work_bytes) = 0;
  /// Leaves the records at the start of the work memory, by node and by time. Returns the nodes in
  /// any order.
  virtual std::vector<NodeStart> sort(const octree::Subtree& tree,
                                      const octree::SubtreeBuilder::Reader& read) = 0;
  /// Takes the tasks through `encode_block`, and fills in their answers.
  virtual void encode(std::span<Task> tasks) = 0;
  /// Downloads a part of the work memory.
  virtual void fetch(uint64_t offset, std::span<uint8_t> into) = 0;
};

struct OctreeDevice {
  size_t spare_bytes;
  bool has_watchdog;
  std::function<std::unique_ptr<OctreeStream>()> make_stream;
};

/// For up to `threads` callers at once. Null if the device has too little memory.
std::unique_ptr<octree::SubtreeBuilder> make_octree_builder(OctreeDevice device, size_t threads);

}  // namespace pinpoly::gpu_laz
