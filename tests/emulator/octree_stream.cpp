#include "emulator/emulated_gpu.hpp"
#include "gpu_laz/octree_builder.hpp"
#include "support/error.hpp"

namespace pinpoly::test {
namespace {

using octree::Key;

/// Takes every point through the shared steps as the kernels do, and sorts as a radix sort does.
class HostOctreeStream final : public gpu_laz::OctreeStream {
 public:
  explicit HostOctreeStream(EmulatedGpu::Fault fault) : fault_(fault) {}

  void reserve(size_t work_bytes) override {
    if (fault_ == EmulatedGpu::Fault::fails_later)
      throw GpuError("cannot launch a kernel: the emulator was told to fail");
    work_ = Bytes(work_bytes);
  }

  std::vector<gpu_laz::NodeStart> sort(const octree::Subtree& tree,
                                       const octree::SubtreeBuilder::Reader& read) override {
    Bytes records(tree.points * tree.layout.size);
    for (std::span<uint8_t> rest = records; !rest.empty();) {
      const size_t count = std::min<size_t>(rest.size(), 1 << 20);
      read(rest.first(count));
      rest = rest.subspan(count);
    }
    const auto sorted = [&](int first_bit, auto key_of) {
      std::vector<Key> keys(tree.points);
      for (uint32_t i = 0; i < tree.points; ++i) keys[i] = key_of(i);
      std::ranges::stable_sort(keys, [&](Key a, Key b) { return a >> first_bit < b >> first_bit; });
      return keys;
    };
    const std::vector by_position = sorted(128 - 3 * tree.cube.key_levels(), [&](uint32_t i) {
      return octree::position_key(tree, records.data(), i);
    });
    const std::vector by_node = sorted(octree::kPlaceBits, [&](uint32_t i) {
      return octree::node_and_time_key(tree, records.data(), by_position.data(), i,
                                       octree::node_of(tree, by_position.data(), i));
    });
    std::vector<gpu_laz::NodeStart> starts;
    for (uint32_t i = tree.points; i-- > 0;) {
      const Key key = by_node[i];
      std::memcpy(&work_[i * tree.layout.size],
                  octree::record_of(tree, records.data(), by_position[octree::place_in(key)]),
                  tree.layout.size);
      if (i == 0 || !octree::same_node(by_node[i - 1], key))
        starts.push_back({i, octree::level_in(key)});
    }
    return starts;
  }

  void encode(std::span<gpu_laz::Task> tasks) override {
    uint64_t staged = 0;
    const gpu_laz::BatchMemory memory{tasks.data(), nullptr, 0, &staged, work_.data()};
    for (gpu_laz::Task& task : tasks) encode_layered_block(memory, task);
  }

  void fetch(uint64_t offset, std::span<uint8_t> into) override {
    std::memcpy(into.data(), &work_[offset], into.size());
  }

 private:
  EmulatedGpu::Fault fault_;
  Bytes work_;
};

}  // namespace

std::unique_ptr<octree::SubtreeBuilder> EmulatedGpu::make_octree_builder(size_t threads) {
  check();
  const size_t spare = fault_ == Fault::no_memory ? 0 : size_t{1} << 30;
  return gpu_laz::make_octree_builder(
      {spare, fault_ == Fault::watchdog,
       [fault = fault_] { return std::make_unique<HostOctreeStream>(fault); }},
      threads);
}

}  // namespace pinpoly::test
