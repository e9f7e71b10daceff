#include "emulator/emulated_gpu.hpp"

#include "index/locate_all.hpp"
#include "stats/cpu_reducer.hpp"
#include "support/error.hpp"

namespace pinpoly::test {
namespace {

using Fault = EmulatedGpu::Fault;

/// Locates on the CPU, and totals too if it has a reduction. It lags as a GPU with streams does.
class HostBackend final : public Backend {
 public:
  HostBackend(const PolygonIndex& index, const Ring& ring, const Reduction* reduction,
              size_t streams, Fault fault, Timeline& timeline)
      : index_(&index),
        ring_(ring),
        reduction_(reduction),
        streams_(streams),
        fault_(fault),
        cpu_(make_cpu_backend(index, ring, timeline)),
        matched_(ring.slots) {
    if (reduction != nullptr) totals_.emplace(*reduction->accumulator);
  }

  Slot slot(size_t slot) const noexcept override { return cpu_->slot(slot); }
  size_t lag() const noexcept override { return streams_; }
  void start(const Work& /*work*/) override {
    EmulatedGpu::most_in_flight = std::max(EmulatedGpu::most_in_flight.load(), ++in_flight_);
  }
  void finish(const Work& work) override {
    --in_flight_;
    cpu_->finish(work);
    const Slot own = slot(work.slot);
    if (fault_ == Fault::wrong_answers && work.count > 0) own.ids[0] = own.ids[0] < 0 ? 0 : -1;
    matched_[work.slot].reset();
    if (!totals_ || (fault_ == Fault::tables_full && work.chunk % 2 == 1)) return;
    matched_[work.slot] = totals_->add(
        index_->view(), reduction_->located(own, ring_.column_stride(), work.coding), work.count);
  }
  std::optional<size_t> totalled(size_t slot) const noexcept override { return matched_[slot]; }
  void drain() override {
    if (totals_) totals_->drain();
  }

 private:
  const PolygonIndex* index_;
  Ring ring_;
  const Reduction* reduction_;
  size_t streams_;
  Fault fault_;
  std::unique_ptr<Backend> cpu_;
  std::optional<stats::CpuReducer> totals_;
  std::vector<std::optional<size_t>> matched_;
  std::atomic<size_t> in_flight_{0};
};

}  // namespace

void EmulatedGpu::check() const {
  if (fault_ == Fault::calls_fail)
    throw GpuError("cannot launch a kernel: the emulator was told to fail");
}

std::unique_ptr<Backend> EmulatedGpu::make_backend(const PolygonIndex& index, const Ring& ring,
                                                   const GpuOptions& options, Timeline& timeline,
                                                   const Reduction* reduction) {
  check();
  return std::make_unique<HostBackend>(index, ring, reduction, options.streams, fault_, timeline);
}

std::unique_ptr<LazDevice> EmulatedGpu::make_laz_device(const Reduction* reduction,
                                                        const GpuOptions& options,
                                                        Timeline& /*timeline*/) {
  check();
  return make_host_laz_device(reduction, options, fault_);
}

double EmulatedGpu::time_resident(const PolygonIndex& index, const PointCoding& coding, Slot slot,
                                  size_t count) {
  check();
  const double start = now();
  locate_all(index, coding, slot.points, count, slot.ids);
  return now() - start;
}

}  // namespace pinpoly::test
