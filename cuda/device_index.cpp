#include "cuda/device_index.hpp"

namespace pinpoly::cuda {

DeviceIndex::DeviceIndex(const PolygonIndex& index) : host_(&index), view_(index.view()) {
  const Stream stream;
  auto* array = arrays_.begin();
  const auto upload = [&]<class T>(const T*& pointer, size_t count) {
    *array = DeviceBuffer(count * sizeof(T), "the polygon index");
    stream.copy(array->as<T>(), pointer, count * sizeof(T), cudaMemcpyHostToDevice);
    pointer = (array++)->as<T>();
  };
  upload(view_.entries, index.entry_count());
  upload(view_.words, index.word_count());
  upload(view_.word_edges, index.word_count());
  upload(view_.vertices, index.vertex_count());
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
