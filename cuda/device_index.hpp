#pragma once

#include <array>
#include <optional>

#include "cuda/kernels.hpp"
#include "cuda/resources.hpp"
#include "engine/backend.hpp"

namespace pinpoly::cuda {

/// A copy of an index in device memory, ready for points of one coding.
class DeviceIndex {
 public:
  /// Returns when the copy is complete, so any stream may use it.
  DeviceIndex(const PolygonIndex& index, const PointCoding& coding);

  /// Queues the classifying kernel. `slot` holds device or mapped addresses.
  void locate(Launch launch, Slot slot, size_t count) const;

 private:
  std::array<DeviceBuffer, 4> arrays_;
  IndexView view_;
  std::optional<IntegerReader> integers_;
};

}  // namespace pinpoly::cuda
