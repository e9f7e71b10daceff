#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "batch/report.hpp"
#include "diagnostics/diagnostics.hpp"
#include "diagnostics/engine_benchmark.hpp"
#include "io/file/output_set.hpp"
#include "pipeline/backend_chooser.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

constexpr size_t kDoctorChunkSize = 1'000'000;
constexpr size_t kChunks = 24;
constexpr size_t kStreams = 3;
/// Three streams must beat one by this factor to count as overlapping. On this workload a perfect
/// overlap gives 1.5 or more.
constexpr double kOverlapGain = 1.15;

std::string describe_device(const GpuInfo& gpu) {
  return "Device\n" +
         fact("GPU", fmt::format("{}, compute capability {}, {} multiprocessors, {:.0f} GiB",
                                 gpu.name, gpu.capability, gpu.multiprocessors,
                                 static_cast<double>(gpu.memory_bytes) / (1 << 30))) +
         fact("driver", fmt::format("supports CUDA {}; pinpoly uses {}", gpu.driver_version,
                                    gpu.runtime_version)) +
         fact("copy engines", std::to_string(gpu.copy_engines)) +
         fact("FP64", fmt::format("1/{} of the FP32 rate", gpu.fp64_ratio));
}

long setting(const char* name, long otherwise) {
  const char* text = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): nothing sets any variable
  return text != nullptr ? std::strtol(text, nullptr, 10) : otherwise;
}

std::vector<std::string> obstacles(const GpuInfo& gpu) {
  std::vector<std::string> found;
  if (setting("CUDA_LAUNCH_BLOCKING", 0) != 0) {
    found.emplace_back("CUDA_LAUNCH_BLOCKING makes every launch wait. Unset it.");
  }
  if (const long queues = setting("CUDA_DEVICE_MAX_CONNECTIONS", 8);
      std::cmp_less(queues, kStreams)) {
    found.push_back(fmt::format(
        "CUDA_DEVICE_MAX_CONNECTIONS={} makes streams share a queue. Unset it.", queues));
  }
  if (gpu.copy_engines == 0)
    found.emplace_back("There is no copy engine, so memcpy cannot overlap a kernel.");
  if (gpu.copy_engines == 1)
    found.emplace_back("With one copy engine, uploads and downloads take turns under memcpy.");
  if (!gpu.concurrent_kernels)
    found.emplace_back("The GPU runs one kernel at a time, so copy kernels cannot overlap.");
  if (runs_under_wsl())
    found.emplace_back(
        "Under WSL, Windows' driver holds work back in batches and limits pinned memory.");
  return found;
}

struct Finding {
  Transfer transfer;
  double rate;
  bool overlaps;
};

Finding examine(Gpu& gpu, EngineBenchmark& benchmark, Transfer transfer, LinkRate link,
                std::string& text, std::vector<Interval>& trace) {
  // Rates prove the overlap. A timeline alone could not: an interval includes any wait in a queue.
  const double alone = benchmark.streamed_rate(gpu, {transfer, 1, kDoctorChunkSize});
  const double rate = benchmark.streamed_rate(gpu, {transfer, kStreams, kDoctorChunkSize});
  const bool overlaps = rate > kOverlapGain * alone;
  const char* verdict = overlaps ? "overlaps" : "does NOT overlap";
  if (transfer == Transfer::mapped) verdict = "one kernel does all three steps";
  text += fmt::format(
      "\n{}: {}\n  {:.2f} G points/s on {} streams and {:.2f} on one; uploads fill {:.0f}% of the "
      "link\n",
      name(transfer), verdict, rate / 1e9, kStreams, alone / 1e9,
      100 * rate * sizeof(IntPoint) / link.up);
  const std::vector<Interval> intervals =
      benchmark.streamed_intervals(gpu, {transfer, kStreams, kDoctorChunkSize});
  text += draw_timeline(intervals, kChunks / 2, kChunks / 2 + 4, 66);
  trace.insert(trace.end(), intervals.begin(), intervals.end());
  return {transfer, rate, overlaps};
}

std::string recommend(const GpuInfo& gpu, const std::vector<Finding>& findings) {
  const Finding best = std::ranges::max(findings, {}, &Finding::rate);
  const Finding usual = findings[static_cast<size_t>(usual_transfer(gpu).transfer)];
  std::string text = "\nRecommendation\n";
  if (std::ranges::none_of(findings, &Finding::overlaps))
    text +=
        "  Streams do not overlap here. Remove any obstacle above, and look for other programs on "
        "the GPU.\n";
  if (best.rate < 1.1 * usual.rate) {
    return text +
           fmt::format(
               "  No flags: `auto` takes {}, which is within 10% of the fastest mode here.\n",
               name(usual.transfer));
  }
  return text +
         fmt::format(
             "  Use --transfer {}: it is {:.2f} times as fast here as {}, which `auto` takes.\n",
             name(best.transfer), best.rate / usual.rate, name(usual.transfer));
}

void examine(Gpu& gpu, std::string& text, std::vector<Interval>& trace) {
  text += describe_device(gpu.info());
  const LinkRate link = gpu.measure_link();
  text +=
      fact("link", fmt::format("{:.1f} GB/s up, {:.1f} GB/s down", link.up / 1e9, link.down / 1e9));
  text += "\nObstacles to overlap\n";
  const auto found = obstacles(gpu.info());
  for (const std::string& obstacle : found) text += "  " + obstacle + '\n';
  if (found.empty()) text += "  None in the device or the settings.\n";

  const Workload work = generate_workload("footprints", 0.2);
  std::vector<int32_t> order(work.polygons.size());
  std::iota(order.begin(), order.end(), 0);
  const PolygonIndex index(work.polygons, order, {});
  EngineBenchmark benchmark(index, work.areas, kChunks * kDoctorChunkSize,
                            scaling_for(index.bounds()));
  text += fmt::format("\nStreaming {} of {} (u upload, K kernel, d download)\n",
                      counted(kChunks, "chunk"), counted(kDoctorChunkSize, "LAS point"));
  std::vector<Finding> findings;
  findings.reserve(kTransfers.size());
  for (const Transfer transfer : kTransfers)
    findings.push_back(examine(gpu, benchmark, transfer, link, text, trace));
  text += recommend(gpu.info(), findings);
}

}  // namespace

std::string doctor(const Callbacks& callbacks, const RunFiles& files) {
  ProtectedFiles none;
  OutputSet outputs(none, files.overwrite);
  OutputFile* trace_file = outputs.create_if_named(files.trace);
  std::string text;
  std::vector<Interval> trace;
  std::unique_ptr<Gpu> gpu;
  try {
    gpu = callbacks.open_gpu(0);
    examine(*gpu, text, trace);
  } catch (const GpuError& error) {
    text += fmt::format("{}: {}\nThe CPU backend writes the same bytes, on {} here.\n",
                        gpu ? "\nThe GPU failed" : "No usable GPU", error.what(),
                        counted(thread_count(), "core"));
  }
  if (trace_file != nullptr) trace_file->append(bytes_of(trace_json(trace)));
  outputs.publish();
  return text;
}

}  // namespace pinpoly
