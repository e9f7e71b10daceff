#include "cuda/device_index.hpp"

namespace pinpoly::cuda {

DeviceIndex::DeviceIndex(const PolygonIndex& index, const PointCoding& coding)
    : view_(index.view()) {
  if (coding) integers_ = index.integer_reader(*coding);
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

void DeviceIndex::locate(Launch launch, Slot slot, size_t count) const {
  check(integers_ ? launch_locate(launch, view_, *integers_,
                                  static_cast<const IntPoint*>(slot.points), slot.ids, count)
                  : launch_locate(launch, view_, DoubleReader{},
                                  static_cast<const Point*>(slot.points), slot.ids, count),
        "launch the classifying kernel");
}

}  // namespace pinpoly::cuda
