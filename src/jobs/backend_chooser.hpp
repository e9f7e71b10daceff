#pragma once

#include <future>
#include <memory>
#include <optional>

#include "io/points/source.hpp"
#include "jobs/plan.hpp"

namespace pinpoly {

/// What a job pays for using the GPU at all: the context, pinning, and tearing both down.
constexpr double kGpuStartSeconds = 0.4;

/// Ends a job that demands a GPU and cannot have it.
[[noreturn]] void refuse_gpu(const GpuError& error);

struct ChosenBackend {
  std::vector<std::unique_ptr<Gpu>> gpus;  ///< None for the CPU.
  std::string device;
  std::optional<Transfer> transfer;
  size_t slots = 1;
  std::unique_ptr<Backend> backend;
  ReducingBackend* reducer = nullptr;  ///< The same, if it is one.
  /// If there are any, they take the LAZ, and the backend is the CPU's, for whatever they leave.
  std::vector<std::unique_ptr<LazDevice>> codecs;
};

/// The LAZ of a job that a GPU could decode, and what that would cost.
struct LazWork {
  uint64_t points = 0;
  double core_seconds = 0;
  double gpu_seconds = 0;
  double gpu_delay = 0;  ///< Until the first chunk is through.

  /// `share` is how much of the input will be decoded.
  void add(const SourceInfo& source, double share, Verb verb) noexcept;
};

/// Picks the backend that will finish first. If the GPU may be that one, its context is created on
/// another thread from construction on, while the caller loads the polygons.
class BackendChooser {
 public:
  /// All must outlive this.
  BackendChooser(const EngineOptions& options, const SourceInfo& source, bool writes_points,
                 const Callbacks& host, const LazWork& laz = {});

  /// `ring.slots` is ignored. `slot_bytes` is what a chunk takes outside the ring. A GPU takes on
  /// any `reduction`.
  ChosenBackend choose(const PolygonIndex& index, Ring ring, size_t slot_bytes,
                       const Reduction* reduction, Timeline& timeline, const LazWork& laz = {});

 private:
  /// What the job gains if no core spends `cpu_seconds` on locating each point.
  double seconds_saved(double cpu_seconds) const;
  double seconds_saved(const LazWork& laz) const;
  bool gpu_is_faster(const PolygonIndex& index) const;
  bool gpu_should_decode(const LazWork& laz) const;
  void open();

  ChosenBackend on_gpus(const PolygonIndex& index, Ring ring, size_t slot_bytes,
                        const Reduction* reduction, Timeline& timeline, bool decodes);

  const EngineOptions* options_;
  const SourceInfo* source_;
  bool writes_points_;
  const Callbacks* host_;
  std::future<std::vector<std::unique_ptr<Gpu>>> gpus_;
};

/// `--memory`, or 128 MiB a thread, within a quarter of any limit on the process.
size_t memory_budget(const EngineOptions& options);

/// Points in a chunk when the user does not say: as many as stay in a core's cache, or fewer if
/// `--memory` would not hold one for each thread.
size_t default_chunk_size(const EngineOptions& options, size_t bytes_per_record);

struct TransferAdvice {
  Transfer transfer;
  const char* reason;
};

/// The mode for a machine, from its description alone. `pinpoly doctor` measures instead.
TransferAdvice usual_transfer(const GpuInfo& gpu);

bool runs_under_wsl();

}  // namespace pinpoly
