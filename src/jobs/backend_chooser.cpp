#include "jobs/backend_chooser.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <numeric>
#include <vector>

#include "backend/several_devices.hpp"
#include "index/locate_all.hpp"
#include "jobs/workloads.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

/// No ordinary layer costs a core more than this for a point. A job that is short even so never
/// touches the driver.
constexpr double kSlowestCpuSeconds = 60e-9;
/// What writing an uncompressed record costs at best. Reading and editing it cost as much again.
constexpr double kWriteSeconds = 10e-9;

/// Seconds for a point of LAZ, and for a GPU's first chunk. They follow bench/laz_rate.py.
struct LazCost {
  double core;
  double gpu;
  double gpu_delay;
};
constexpr LazCost kSomeLayers{250e-9, 1e-9, 0.05};
constexpr LazCost kWholeRecords{400e-9, 4e-9, 0.2};
constexpr LazCost kThereAndBack{650e-9, 8e-9, 0.4};

}  // namespace

void LazWork::add(const SourceInfo& source, double share, Verb verb) noexcept {
  LazCost cost = verb == Verb::stats ? kWholeRecords : kThereAndBack;
  if (source.layered && verb != Verb::clip) cost = kSomeLayers;
  const double count = static_cast<double>(source.points.value_or(0)) * share;
  points += source.points.value_or(0);
  core_seconds += count * cost.core;
  gpu_seconds += count * cost.gpu;
  gpu_delay = std::max(gpu_delay, cost.gpu_delay);
}

void refuse_gpu(const GpuError& error) {
  const std::string_view text = error.what();
  if (text.find('\n') != std::string_view::npos) throw GpuError("{}", text);
  throw GpuError("cannot use a GPU: {}\n  Use --backend cpu, or see `pinpoly doctor`.", text);
}

size_t memory_budget(const EngineOptions& options) {
  if (options.memory != 0) return options.memory;
  return std::min<uint64_t>(std::max<size_t>(thread_count(), 4) * (128 << 20),
                            Limits::own().memory.value_or(UINT64_MAX) / 4);
}

namespace {

std::vector<std::unique_ptr<Gpu>> open_gpus(std::vector<int> devices, const Callbacks& host) {
  if (devices.empty()) {
    devices.resize(host.count_gpus());
    std::iota(devices.begin(), devices.end(), 0);
  }
  std::vector<std::future<std::unique_ptr<Gpu>>> opening;
  opening.reserve(devices.size());
  for (const int device : devices)
    opening.push_back(std::async(std::launch::async, host.open_gpu, device));
  std::vector<std::unique_ptr<Gpu>> gpus;
  gpus.reserve(devices.size());
  for (auto& gpu : opening) gpus.push_back(gpu.get());
  return gpus;
}

/// Two chunks a thread let it go on while the one before waits for its turn to be placed.
size_t slot_count(const EngineOptions& options, size_t in_gpu, size_t slot_bytes) {
  return std::clamp<size_t>(memory_budget(options) / slot_bytes, 1, 2 * thread_count() + in_gpu);
}

/// Real points gather where polygons do, so every second one of the sample lies near a vertex.
double cpu_seconds_per_point(const PolygonIndex& index) {
  std::vector<Point> sample(size_t{1} << 16);
  scatter({index.bounds()}, 0, sample);
  const std::span vertices(index.view().vertices, index.vertex_count());
  for (size_t i = 0; i < sample.size(); i += 2) {
    const size_t at = i * vertices.size() / sample.size();
    Box near;
    for (const Point p : vertices.subspan(at, std::min<size_t>(8, vertices.size() - at)))
      near.add(p);
    scatter({near}, i, {&sample[i], 1});
  }
  std::vector<int32_t> ids(sample.size());
  const double start = now();
  locate_all(index.view(), sample, ids.data());
  return (now() - start) / static_cast<double>(sample.size());
}

}  // namespace

size_t default_chunk_size(const EngineOptions& options, size_t bytes_per_record) {
  const size_t fits = memory_budget(options) / thread_count() / (bytes_per_record + sizeof(Point));
  return std::clamp<size_t>(fits, 1, 50'000);
}

bool runs_under_wsl() {
  utsname system{};
  return uname(&system) == 0 && lower_case(system.release).find("microsoft") != std::string::npos;
}

TransferAdvice usual_transfer(const GpuInfo& gpu) {
  if (gpu.integrated) return {Transfer::mapped, "the GPU shares the host's memory"};
  if (gpu.copy_engines == 0) return {Transfer::copy_kernel, "the GPU has no copy engine"};
  if (runs_under_wsl()) return {Transfer::copy_kernel, "Windows' driver often serialises copies"};
  return {Transfer::memcpy, "copy engines fill the link and leave the multiprocessors free"};
}

BackendChooser::BackendChooser(const EngineOptions& options, const SourceInfo& source,
                               bool writes_points, const Callbacks& host, const LazWork& laz)
    : options_(&options), source_(&source), writes_points_(writes_points), host_(&host) {
  if (options.backend == BackendChoice::cpu) return;
  if (options.backend == BackendChoice::cuda ||
      std::max(seconds_saved(kSlowestCpuSeconds), seconds_saved(laz)) > kGpuStartSeconds) {
    open();
  } else if (source.points) {
    host.explain(
        fmt::format("using the CPU: on {} and {}, a GPU would save less than it takes to start",
                    counted(*source.points, "point"), counted(thread_count(), "thread")));
  } else {
    host.explain("using the CPU: it keeps up with a pipe");
  }
}

void BackendChooser::open() {
  gpus_ = std::async(std::launch::async, [this] { return open_gpus(options_->devices, *host_); });
}

double BackendChooser::seconds_saved(const LazWork& laz) const {
  return laz.core_seconds / static_cast<double>(thread_count()) - laz.gpu_seconds - laz.gpu_delay;
}

bool BackendChooser::gpu_should_decode(const LazWork& laz) const {
  if (laz.points == 0 || options_->backend == BackendChoice::cpu) return false;
  // Where most points are of other formats, the GPU does more good by locating all.
  if (laz.points < source_->points.value_or(0) / 8) return false;
  if (options_->backend == BackendChoice::cuda) return true;
  const bool faster = seconds_saved(laz) > kGpuStartSeconds;
  if (faster)
    host_->explain(fmt::format("trying the GPU: decoding LAZ there would save about {:.2f} s",
                               seconds_saved(laz)));
  return faster;
}

double BackendChooser::seconds_saved(double cpu_seconds) const {
  const auto threads = static_cast<double>(thread_count());
  // One file takes writes from one thread at a time, so the others locate meanwhile for free.
  const double write = source_->compressed || !writes_points_ ? 0 : kWriteSeconds;
  const auto pace = [&](double locate) { return std::max(write, (2 * write + locate) / threads); };
  return static_cast<double>(source_->points.value_or(0)) * (pace(cpu_seconds) - pace(0));
}

bool BackendChooser::gpu_is_faster(const PolygonIndex& index) const {
  const double saved = seconds_saved(cpu_seconds_per_point(index));
  const bool faster = saved > kGpuStartSeconds;
  host_->explain(fmt::format(
      "{}: a GPU would save about {:.2f} s on this layer, and takes about {} s to start",
      faster ? "trying the GPU" : "using the CPU", saved, kGpuStartSeconds));
  return faster;
}

ChosenBackend BackendChooser::on_gpus(const PolygonIndex& index, Ring ring, size_t slot_bytes,
                                      const Reduction* reduction, Timeline& timeline,
                                      bool decodes) {
  const EngineOptions& options = *options_;
  ChosenBackend chosen{.gpus = gpus_.get()};
  const size_t devices = chosen.gpus.size();
  const TransferAdvice advice = options.transfer
                                    ? TransferAdvice{*options.transfer, "it was asked for"}
                                    : usual_transfer(chosen.gpus.front()->info());
  chosen.transfer = advice.transfer;
  ring.slots = (slot_count(options, devices * options.streams, slot_bytes) + devices - 1) / devices;
  chosen.slots = ring.slots * devices;
  GpuOptions own{advice.transfer, options.streams,
                 options.chunk_size != 0 ? options.chunk_size : SIZE_MAX};
  std::vector<std::unique_ptr<Backend>> backends;
  std::vector<std::unique_ptr<ReducingBackend>> reducers;
  for (const auto& gpu : chosen.gpus) {
    chosen.device += (chosen.device.empty() ? "" : ", ") + gpu->info().name;
    if (decodes) {
      chosen.codecs.push_back(gpu->make_laz_device(index, reduction, own, timeline));
    } else if (reduction != nullptr) {
      reducers.push_back(gpu->make_reducer(index, ring, *reduction, own, timeline));
    } else {
      backends.push_back(gpu->make_backend(index, ring, own, timeline));
    }
    own.first_track += static_cast<int>(options.streams);
  }
  host_->explain(
      fmt::format("using {} with {}: {}", chosen.device, name(advice.transfer), advice.reason));
  if (decodes) {
    ring.slots = chosen.slots;
    chosen.backend = make_cpu_backend(index, ring, timeline);
    return chosen;
  }
  if (reduction == nullptr) {
    chosen.backend = std::make_unique<SeveralDevices<Backend>>(std::move(backends));
    return chosen;
  }
  auto all = std::make_unique<SeveralReducers>(std::move(reducers));
  chosen.reducer = all.get();
  chosen.backend = std::move(all);
  return chosen;
}

ChosenBackend BackendChooser::choose(const PolygonIndex& index, Ring ring, size_t slot_bytes,
                                     const Reduction* reduction, Timeline& timeline,
                                     const LazWork& laz) {
  const EngineOptions& options = *options_;
  const bool demanded = options.backend == BackendChoice::cuda;
  slot_bytes += ring.slot_bytes();
  const bool decodes = gpu_should_decode(laz);
  if (decodes && !gpus_.valid()) open();
  if (gpus_.valid() && (demanded || decodes || gpu_is_faster(index))) {
    try {
      return on_gpus(index, ring, slot_bytes, reduction, timeline, decodes);
    } catch (const GpuError& error) {
      const std::string_view text = error.what();
      if (demanded) refuse_gpu(error);
      host_->explain(fmt::format("using the CPU: {}", text));
    }
  }
  ring.slots = slot_count(options, 0, slot_bytes);
  return {.slots = ring.slots, .backend = make_cpu_backend(index, ring, timeline)};
}

}  // namespace pinpoly
