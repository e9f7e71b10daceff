#include "cuda/laz_device.hpp"

namespace pinpoly::cuda {

CudaLazDevice::CudaLazDevice(const GpuInfo& gpu, const PolygonIndex& index,
                             const Reduction* reduction, const GpuOptions& options,
                             Timeline& timeline)
    : index_(index), shared_{gpu.number, options.transfer} {
  int blocks = 0;
  check(cudaDeviceGetAttribute(&blocks, cudaDevAttrMaxBlocksPerMultiprocessor, gpu.number),
        "read the GPU's properties");
  check(cudaDeviceGetAttribute(&has_watchdog_, cudaDevAttrKernelExecTimeout, gpu.number),
        "read the GPU's properties");
  resident_chunks_ = static_cast<size_t>(blocks) * gpu.multiprocessors;
  if (reduction != nullptr) shared_.tables = totals_.emplace(*reduction).tables();
  for (size_t i = 0; i < options.streams; ++i)
    batches_.emplace_back(shared_, options.first_track + static_cast<int>(i), timeline);
}

size_t CudaLazDevice::spare_bytes() const {
  select_device(shared_.device);
  size_t free = 0;
  size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "read the GPU's free memory");
  return free / 4 * 3;
}

void CudaLazDevice::prepare(const gpu_laz::JobParams& job, size_t polygons) {
  select_device(shared_.device);
  const Stream stream;
  const auto upload = [&]<class T>(const T*& table, size_t count) {
    if (table == nullptr) return;
    T* copy = tables_.emplace_back(count * sizeof(T), "the polygons' values").as<T>();
    stream.copy(copy, table, count * sizeof(T), cudaMemcpyHostToDevice);
    table = copy;
  };
  shared_.job = job;
  shared_.job.index = index_.view();
  upload(shared_.job.rules.ranges, polygons);
  upload(shared_.job.editor.classes, polygons + 1);
  upload(shared_.job.extra_bytes, (polygons + 1) * job.added);
  stream.wait();
}

void CudaLazDevice::drain() {
  for (GpuBatch& batch : batches_) batch.wait();
  if (totals_) totals_->drain();
}

}  // namespace pinpoly::cuda
