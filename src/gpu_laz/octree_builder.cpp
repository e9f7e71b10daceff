#include "gpu_laz/octree_builder.hpp"

#include <condition_variable>
#include <mutex>

#include "io/laz/layers.hpp"
#include "io/laz/scheme.hpp"

namespace pinpoly::gpu_laz {
namespace {

/// A subtree has a few hundred nodes, and two warps code each. Several subtrees fill a GPU.
constexpr size_t kMostStreams = 8;
constexpr size_t kLeastStreamBytes = size_t{512} << 20;
/// About 22 M points of format 6. Larger subtrees would leave some streams without work.
constexpr size_t kMostStreamBytes = size_t{4} << 30;
/// A node with fewer points is not worth the memory of a coder, so the CPU codes it.
constexpr uint32_t kLeastCodedPoints = 1000;

/// A launch lasts as long as its largest node. So two warps share a node: one codes these layers,
/// which are about half of the work, and the other codes the rest.
constexpr laz::LayerSet kCoordinates{1U << laz::kPositionLayer | 1U << laz::kHeightLayer};

Task task_for(const octree::Subtree& tree, NodeStart start, const octree::Node& node,
              laz::LayerSet layers) noexcept {
  return {.device_work = DeviceWork::keep,
          .layout = tree.layout,
          .count = node.points,
          .stride = static_cast<uint32_t>(tree.layout.size),
          .work = {.records = start.first * tree.layout.size},
          .share = layers};
}

/// Joins the layers of a node's two tasks. The node stays uncoded if the device has declined one.
void fetch_chunk(OctreeStream& stream, const Task& coordinates, const Task& rest,
                 octree::Node& node) {
  node.coded = coordinates.status == Task::Status::done && rest.status == Task::Status::done;
  if (!node.coded) return;
  const auto fetched = [&](const Task& task, Bytes& bytes) {
    bytes.resize(task.output_bytes);
    stream.fetch(task.work.coded.offset, bytes);
    return laz::LayeredChunk::parse(bytes, task.layout);
  };
  std::array<Bytes, 2> bytes;
  const laz::LayeredChunk first = fetched(coordinates, bytes[0]);
  laz::LayeredChunk whole = fetched(rest, bytes[1]);
  for (size_t layer = 0; layer < whole.layers.size(); ++layer) {
    if (kCoordinates.has(layer)) whole.layers[layer] = first.layers[layer];
  }
  node.bytes.reserve(bytes[0].size() + bytes[1].size());
  whole.write(node.bytes);
}

class DeviceBuilder final : public octree::SubtreeBuilder {
 public:
  DeviceBuilder(OctreeDevice device, size_t streams)
      : device_(std::move(device)),
        stream_bytes_(std::min(device_.spare_bytes / streams, kMostStreamBytes)),
        most_coded_points_(laz::Scheme::kUsualChunk * (device_.has_watchdog ? 3 : 8) / 2),
        idle_(streams) {}

  size_t capacity(const laz::RecordLayout& layout) const noexcept override {
    constexpr size_t kSome = 1 << 20;
    return std::min<size_t>(stream_bytes_ / work_bytes(layout, kSome) * kSome,
                            octree::Subtree::kMostPoints);
  }

  std::vector<octree::Node> build(const octree::Subtree& tree, const Reader& read) override {
    Lease lease(*this);
    OctreeStream& stream = lease.get();
    const size_t bytes = work_bytes(tree.layout, tree.points);
    stream.reserve(bytes);
    std::vector<NodeStart> starts = stream.sort(tree, read);
    std::ranges::sort(starts, {}, &NodeStart::first);

    // The memory after the sorted records, which the sort has used, is free again.
    uint64_t used = records_bytes(tree.layout, tree.points);
    std::vector<octree::Node> nodes;
    std::vector<Task> tasks;
    std::vector<size_t> on_device;  // The node of each pair of tasks.
    for (size_t i = 0; i < starts.size(); ++i) {
      const uint32_t end = i + 1 < starts.size() ? starts[i + 1].first : tree.points;
      const octree::Node& node = nodes.emplace_back(starts[i].level, end - starts[i].first);
      std::array pair{task_for(tree, starts[i], node, kCoordinates),
                      task_for(tree, starts[i], node, laz::LayerSet::all().without(kCoordinates))};
      const uint64_t then_used = lay_out({}, pair[1], lay_out({}, pair[0], used));
      if (node.level < tree.level || node.points < kLeastCodedPoints ||
          node.points > most_coded_points_ || then_used > bytes)
        continue;
      used = then_used;
      tasks.insert(tasks.end(), pair.begin(), pair.end());
      on_device.push_back(i);
    }
    if (!tasks.empty()) stream.encode(tasks);

    for (size_t i = 0; i < on_device.size(); ++i)
      fetch_chunk(stream, tasks[2 * i], tasks[2 * i + 1], nodes[on_device[i]]);
    for (size_t i = 0; i < nodes.size(); ++i) {
      if (nodes[i].coded) continue;
      nodes[i].bytes.resize(nodes[i].points * tree.layout.size);
      stream.fetch(starts[i].first * tree.layout.size, nodes[i].bytes);
    }
    return nodes;
  }

 private:
  /// Holds one of the streams, and waits if all are taken.
  class Lease {
   public:
    explicit Lease(DeviceBuilder& owner) : owner_(&owner) {
      std::unique_lock lock(owner.mutex_);
      owner.returned_.wait(lock, [&] { return !owner.idle_.empty(); });
      stream_ = std::move(owner.idle_.back());
      owner.idle_.pop_back();
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() {
      const std::scoped_lock lock(owner_->mutex_);
      owner_->idle_.push_back(std::move(stream_));
      owner_->returned_.notify_one();
    }

    OctreeStream& get() {
      if (!stream_) stream_ = owner_->device_.make_stream();
      return *stream_;
    }

   private:
    DeviceBuilder* owner_;
    std::unique_ptr<OctreeStream> stream_;
  };

  static size_t records_bytes(const laz::RecordLayout& layout, size_t points) noexcept {
    return (points * layout.size + 255) / 256 * 256;
  }

  /// Each of a node's tasks takes room for a whole chunk, and its models.
  static size_t work_bytes(const laz::RecordLayout& layout, size_t points) noexcept {
    const size_t for_coding = points * (3 * layout.size + 64) + (4 << 20);
    return records_bytes(layout, points) +
           std::max(OctreeStream::sort_bytes(layout, points), for_coding);
  }

  OctreeDevice device_;
  size_t stream_bytes_;
  uint32_t most_coded_points_;
  std::mutex mutex_;  ///< Guards the rest.
  std::condition_variable returned_;
  std::vector<std::unique_ptr<OctreeStream>> idle_;  ///< A null one is made when it is first used.
};

}  // namespace

std::unique_ptr<octree::SubtreeBuilder> make_octree_builder(OctreeDevice device, size_t threads) {
  const size_t streams = std::min({threads, kMostStreams, device.spare_bytes / kLeastStreamBytes});
  return streams > 0 ? std::make_unique<DeviceBuilder>(std::move(device), streams) : nullptr;
}

}  // namespace pinpoly::gpu_laz
