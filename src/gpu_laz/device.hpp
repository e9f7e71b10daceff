// A device that takes LAZ chunks as they are stored. The `cuda` room implements it.
#pragma once

#include <span>

#include "backend/reduction.hpp"
#include "gpu_laz/task.hpp"

namespace pinpoly {

/// Carries many chunks to the device together, on a stream of its own. One thread uses it at a
/// time.
class GpuBatch {
 public:
  GpuBatch() = default;
  GpuBatch(const GpuBatch&) = delete;
  GpuBatch& operator=(const GpuBatch&) = delete;
  virtual ~GpuBatch() = default;

  /// Replaces its memory. There is none at first.
  virtual void reserve(size_t tasks, size_t staging_bytes, size_t work_bytes) = 0;
  virtual gpu_laz::Task* tasks() noexcept = 0;
  virtual uint8_t* staging() noexcept = 0;

  /// Returns at once. Decodes and matches the first tasks, and then totals or encodes them, unless
  /// the aim is to keep records.
  virtual void launch(size_t tasks, size_t staging_bytes) = 0;
  /// Returns at once. Encodes the blocks that follow those tasks.
  virtual void launch_blocks(size_t first, size_t count) = 0;
  /// Returns when the tasks hold their answers.
  virtual void wait() = 0;
  /// Brings back the start of the staging.
  virtual void unload(size_t bytes) = 0;
  /// Brings back some of the work memory.
  virtual void fetch(uint64_t offset, std::span<uint8_t> into) = 0;
};

class LazDevice {
 public:
  LazDevice() = default;
  LazDevice(const LazDevice&) = delete;
  LazDevice& operator=(const LazDevice&) = delete;
  virtual ~LazDevice() = default;

  /// How many chunks the device works on at once.
  virtual size_t resident_chunks() const noexcept = 0;
  /// What it may give to all its batches.
  virtual size_t spare_bytes() const = 0;
  virtual std::vector<GpuBatch*> batches() = 0;
  /// Call once, before any launch. It copies the job's tables, which have `rows` rows.
  virtual void prepare(const gpu_laz::JobParams& job, size_t rows) = 0;
  /// Waits for all batches, and moves the totals to the ledger.
  virtual void drain() = 0;
};

}  // namespace pinpoly
