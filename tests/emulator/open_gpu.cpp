// Takes the place of the `cuda` room in pinpoly_emulated.
#include "cuda/open_gpu.hpp"

#include "emulator/laz_device.hpp"

namespace pinpoly::cuda {
namespace {

/// Never has room, so it leaves all totals to its caller.
class FullReducer final : public ReducingBackend {
 public:
  explicit FullReducer(std::unique_ptr<Backend> backend) : backend_(std::move(backend)) {}

  Slot slot(size_t slot) const noexcept override { return backend_->slot(slot); }
  size_t lag() const noexcept override { return backend_->lag(); }
  void start(const Work& work) override { backend_->start(work); }
  void finish(const Work& work) override { backend_->finish(work); }
  std::optional<size_t> matched(size_t /*slot*/) const noexcept override { return std::nullopt; }
  void drain() override {}

 private:
  std::unique_ptr<Backend> backend_;
};

class EmulatedGpu final : public Gpu {
 public:
  const GpuInfo& info() const noexcept override { return info_; }
  std::unique_ptr<Backend> make_backend(const PolygonIndex& index, const Ring& ring,
                                        const GpuOptions& /*options*/,
                                        Timeline& timeline) override {
    return make_cpu_backend(index, ring, timeline);
  }
  std::unique_ptr<ReducingBackend> make_reducer(const PolygonIndex& index, const Ring& ring,
                                                const Reduction& /*reduction*/,
                                                const GpuOptions& options,
                                                Timeline& timeline) override {
    return std::make_unique<FullReducer>(make_backend(index, ring, options, timeline));
  }
  std::unique_ptr<LazDevice> make_laz_device(const PolygonIndex& /*index*/,
                                             const Reduction* reduction, const GpuOptions& options,
                                             Timeline& /*timeline*/) override {
    return test::make_host_laz_device(reduction, options);
  }
  std::unique_ptr<terrain::Solver> make_solver(bool /*fused*/, Timeline& /*timeline*/) override {
    return terrain::make_cpu_solver();
  }
  LinkRate measure_link() override { return {}; }
  double measure_memory() override { return 1; }
  double time_resident(const PolygonIndex& /*index*/, const PointCoding& /*coding*/, Slot /*slot*/,
                       size_t /*count*/) override {
    return 0;
  }

 private:
  GpuInfo info_{.name = "an emulator", .copy_engines = 2};
};

}  // namespace

std::unique_ptr<Gpu> open_gpu(int /*device*/) { return std::make_unique<EmulatedGpu>(); }

int count_gpus() { return 1; }

ProfilerRanges profiler_ranges() { return {}; }

std::string build_description() { return "an emulated GPU"; }

}  // namespace pinpoly::cuda
