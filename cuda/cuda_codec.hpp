#pragma once

#include <deque>

#include "cuda/cuda_flight.hpp"
#include "cuda/device_totals.hpp"

namespace pinpoly::cuda {

/// Owns one device's flights, and what they share: the index, the job's tables and the totals.
class CudaCodec final : public Codec {
 public:
  CudaCodec(const GpuInfo& gpu, const PolygonIndex& index, const Reduction* reduction,
            const GpuOptions& options, Timeline& timeline);

  size_t resident_chunks() const noexcept override { return resident_chunks_; }
  size_t spare_bytes() const override;
  std::vector<Flight*> flights() override;
  void prepare(const recode::Job& job, size_t rows) override;
  void drain() override;

 private:
  size_t resident_chunks_;
  DeviceIndex index_;
  std::optional<DeviceTotals> totals_;
  std::vector<DeviceBuffer> tables_;
  CudaFlight::Shared shared_;
  std::deque<CudaFlight> flights_;  ///< Last, so that the streams drain before anything is freed.
};

}  // namespace pinpoly::cuda
