#include "cuda/device_totals.hpp"

#include <algorithm>
#include <bit>

#include "support/threads.hpp"

namespace pinpoly::cuda {
namespace {

constexpr size_t kStagingBytes = size_t{16} << 20;
constexpr uint32_t kBins = 1U << 23;

/// Sized for a few buckets per series, so that most jobs drain the table only once, at the end.
uint32_t cell_count(const Reduction& reduction) {
  const stats::Aggregation aggregation = reduction.aggregation;
  const size_t series =
      reduction.polygons * aggregation.series() * (aggregation.categories ? 4 : 1);
  return std::bit_ceil(
      std::clamp<size_t>(series * (aggregation.values > 0 ? 6 : 2), 1 << 16, 1 << 24));
}

template <class Entry>
stats::TableView<Entry> make_table(DeviceBuffer& memory, uint32_t size, const Stream& stream) {
  memory = DeviceBuffer(size * sizeof(Entry), "the totals");
  stream.clear(memory.as<void>(), size * sizeof(Entry));
  return {memory.as<Entry>(), size};
}

}  // namespace

DeviceTotals::DeviceTotals(const Reduction& reduction)
    : reduction_(reduction), staging_(kStagingBytes) {
  tables_.cells = make_table<stats::Cell>(cells_, cell_count(reduction), stream_);
  if (reduction.aggregation.binned.any())
    tables_.bins = make_table<stats::Bin>(bins_, kBins, stream_);
  stream_.wait();
}

void DeviceTotals::add(Launch launch, const DeviceIndex& index, Slot slot, size_t stride,
                       const Work& work, ReduceStatus* status) const {
  check(launch_reduce(launch, index.view(), reduction_.located(slot, stride, work.coding),
                      work.count, tables_, status),
        "launch the reducing kernels");
}

template <class Entry>
void DeviceTotals::drain(stats::TableView<Entry> table) const {
  const std::span staging(reinterpret_cast<Entry*>(staging_.host()), kStagingBytes / sizeof(Entry));
  for (size_t first = 0; first < table.size; first += staging.size()) {
    const auto part = staging.first(std::min(staging.size(), table.size - first));
    stream_.copy(part.data(), table.entries + first, part.size_bytes(), cudaMemcpyDeviceToHost);
    stream_.clear(table.entries + first, part.size_bytes());
    stream_.wait();
    constexpr size_t kPiece = 4096;
    isolated_for((part.size() + kPiece - 1) / kPiece, [&](size_t i) {
      reduction_.accumulator->add(
          part.subspan(i * kPiece, std::min(kPiece, part.size() - i * kPiece)));
    });
  }
}

void DeviceTotals::drain() const {
  drain(tables_.cells);
  drain(tables_.bins);
}

}  // namespace pinpoly::cuda
