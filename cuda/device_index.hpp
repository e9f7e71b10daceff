#pragma once

#include <vector>

#include "backend/gpu.hpp"
#include "cuda/kernels.hpp"
#include "cuda/resources.hpp"

namespace pinpoly::cuda {

/// A copy of an index in device memory.
class DeviceIndex {
 public:
  /// Returns after the upload, so any stream may use the copy. `index` must outlive this object.
  explicit DeviceIndex(const PolygonIndex& index);

  const IndexView& view() const noexcept { return view_; }

  /// Queues the classifying kernel. `slot` holds device or mapped addresses.
  void locate(Launch launch, Slot slot, size_t count, const PointCoding& coding) const;

 private:
  const PolygonIndex* host_;
  std::vector<DeviceBuffer> arrays_;
  IndexView view_{};
};

}  // namespace pinpoly::cuda
