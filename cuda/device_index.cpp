#include "cuda/device_index.hpp"

namespace pinpoly::cuda {

DeviceIndex::DeviceIndex(const PolygonIndex& index) : host_(&index) {
  const Stream stream;
  view_ = index.uploaded({[&](const void* array, size_t bytes) {
    void* copy = arrays_.emplace_back(bytes, "the polygon index").as<void>();
    stream.copy(copy, array, bytes, cudaMemcpyHostToDevice);
    return copy;
  }});
  stream.wait();
}

void DeviceIndex::locate(Launch launch, Slot slot, size_t count, const PointCoding& coding) const {
  check(coding ? launch_locate(launch, view_, host_->integer_reader(*coding),
                               static_cast<const IntPoint*>(slot.points), slot.ids, count)
               : launch_locate(launch, view_, DoubleReader{},
                               static_cast<const Point*>(slot.points), slot.ids, count),
        "launch the classifying kernel");
}

}  // namespace pinpoly::cuda
