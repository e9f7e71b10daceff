#include "backend/backend.hpp"
#include "index/locate_all.hpp"
#include "support/pages.hpp"

namespace pinpoly {
namespace {

class CpuBackend final : public Backend {
 public:
  CpuBackend(const PolygonIndex& index, const Ring& ring, Timeline& timeline)
      : index_(&index), ring_(ring), memory_(ring.bytes()), timeline_(&timeline) {}

  Slot slot(size_t slot) const noexcept override {
    return Slot::within(memory_.as<uint8_t>(), ring_, slot);
  }
  size_t lag() const noexcept override { return 0; }
  void start(const Work& /*work*/) override {}

  void finish(const Work& work) override {
    const Stage stage(*timeline_, "locate", work.chunk);
    locate_all(*index_, work.coding, slot(work.slot).points, work.count, slot(work.slot).ids);
  }

 private:
  const PolygonIndex* index_;
  Ring ring_;
  Pages memory_;
  Timeline* timeline_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(const PolygonIndex& index, const Ring& ring,
                                          Timeline& timeline) {
  return std::make_unique<CpuBackend>(index, ring, timeline);
}

}  // namespace pinpoly
