#pragma once

#include "cuda/device_index.hpp"

namespace pinpoly::cuda {

/// The hash tables of `stats` in device memory. Any number of streams may add to them at once.
class DeviceTotals {
 public:
  explicit DeviceTotals(const Reduction& reduction);

  const Tables& tables() const noexcept { return tables_; }
  /// Queues the addition of located points. `slot` and `status` hold device or mapped addresses.
  void add(Launch launch, const DeviceIndex& index, Slot slot, size_t stride, const Work& work,
           ReduceStatus* status) const;
  /// Moves all totals to the accumulator and clears the tables. No stream may be adding meanwhile.
  void drain() const;

 private:
  template <class Entry>
  void drain(stats::TableView<Entry> table) const;

  Reduction reduction_;

  DeviceBuffer cells_;
  DeviceBuffer bins_;
  Tables tables_;
  PinnedBuffer staging_;  ///< A pinned staging buffer, through which tables download in parts.
  Stream stream_;
};

}  // namespace pinpoly::cuda
