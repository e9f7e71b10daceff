#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "batch/report.hpp"
#include "diagnostics/diagnostics.hpp"
#include "diagnostics/engine_benchmark.hpp"
#include "io/file/output_set.hpp"
#include "io/polygons/layer.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

using Json = nlohmann::ordered_json;

/// Long enough that a transfer's fixed costs are about a hundredth of it.
constexpr size_t kChunkSize = 2'000'000;
constexpr size_t kOneThreadPoints = 20'000'000;

std::string rate_text(double rate) {
  return rate >= 1e9 ? fmt::format("{:.2f} G/s", rate / 1e9)
                     : fmt::format("{:.1f} M/s", rate / 1e6);
}

class Bench {
 public:
  Bench(const BenchOptions& options, const Callbacks& callbacks, Print print)
      : options_(&options), print_(std::move(print)), gpu_(options.open_gpu(callbacks, print_)) {
    report_ = {{"version", kReportVersion}, {"threads", thread_count()}, {"device", nullptr}};
    if (!gpu_) return;
    link_ = gpu_->measure_link();
    report_["device"] = gpu_->info().name;
    report_["link"] = {{"up", link_.up}, {"down", link_.down}};
    print_(fmt::format("{}: the link carries {:.1f} GB/s up and {:.1f} GB/s down.\n\n",
                       gpu_->info().name, link_.up / 1e9, link_.down / 1e9));
  }

  void run(const Workload& work) {
    const size_t points =
        options_->points != 0 ? options_->points : kOneThreadPoints * (gpu_ ? 10 : 1);
    print_(fmt::format("{}: {}, {}, {}\n", work.name, counted(work.polygons.size(), "polygon"),
                       counted(work.polygons.edge_count(), "edge"),
                       counted(points, "random point")));
    std::vector<int32_t> order(work.polygons.size());
    std::iota(order.begin(), order.end(), 0);
    const double start = now();
    const PolygonIndex index(work.polygons, order, {.points = static_cast<double>(points)});
    const double seconds = now() - start;
    print_(fact("index", fmt::format("{:.3f} s, {:.1f} MB", seconds,
                                     static_cast<double>(index.bytes()) / 1e6)));

    Json layer{{"name", work.name},
               {"polygons", work.polygons.size()},
               {"edges", work.polygons.edge_count()},
               {"points", points},
               {"index_seconds", seconds},
               {"index_bytes", index.bytes()}};
    print_("  pairs of doubles\n");
    layer["doubles"] = measure(index, work, points, std::nullopt);
    print_("  LAS integers\n");
    layer["integers"] = measure(index, work, points, scaling_for(index.bounds()));
    report_["layers"].push_back(layer);
    print_("\n");
  }

  std::string report() const {
    return report_.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
  }
  const std::vector<Interval>& intervals() const noexcept { return intervals_; }

 private:
  Json measure(const PolygonIndex& index, const Workload& work, size_t points, PointCoding coding) {
    EngineBenchmark benchmark(index, work.areas, points, coding);
    Json rates{{"matched", benchmark.matched()}};
    const auto show = [&](std::string_view key, std::string_view label, double rate,
                          std::string_view note = "") {
      rates[key] = rate;
      print_(fmt::format("    {:<24}{:>12}{}\n", label, rate_text(rate), note));
    };
    if (options_->engine.backend != BackendChoice::cuda) {
      with_threads(1, [&] {
        show("cpu_one_thread", "CPU, 1 thread", benchmark.cpu_rate(kOneThreadPoints));
      });
    }
    show("cpu", "CPU, " + counted(thread_count(), "thread"),
         std::max(benchmark.cpu_rate(), benchmark.cpu_rate()));
    if (!gpu_) return rates;

    show("resident", "kernel, points resident", benchmark.resident_rate(*gpu_));
    for (const Transfer transfer : kTransfers) {
      if (options_->engine.transfer.value_or(transfer) != transfer) continue;
      const GpuOptions streamed{
          transfer, options_->engine.streams,
          options_->engine.chunk_size != 0 ? options_->engine.chunk_size : kChunkSize};
      const double rate = benchmark.streamed_rate(*gpu_, streamed);
      const double bytes = rate * static_cast<double>(bytes_per_point(coding));
      std::string note = fmt::format("  {:3.0f}% of the link", 100 * bytes / link_.up);
      if (!options_->files.trace.empty()) {
        const std::vector<Interval> traced = benchmark.streamed_intervals(*gpu_, streamed);
        intervals_.insert(intervals_.end(), traced.begin(), traced.end());
        const Concurrency c = Concurrency::of(traced);
        if (c.uploading > 0) {
          note += fmt::format(
              "; {:.0f}% of kernel and download behind uploads, all three at once {:.0f}% of the "
              "time",
              100 * c.hidden / c.other, 100 * c.all_three / c.span);
        }
      }
      show(name(transfer), fmt::format("streamed, {}", name(transfer)), rate, note);
    }
    return rates;
  }

  const BenchOptions* options_;
  Print print_;
  std::unique_ptr<Gpu> gpu_;
  LinkRate link_;
  Json report_;
  std::vector<Interval> intervals_;
};

}  // namespace

std::unique_ptr<Gpu> BenchOptions::open_gpu(const Callbacks& callbacks, const Print& print) const {
  try {
    return engine.backend == BackendChoice::cpu ? nullptr : callbacks.open_gpu(0);
  } catch (const GpuError& error) {
    if (engine.backend == BackendChoice::cuda) refuse_gpu(error);
    print(fmt::format("No GPU: {}.\n\n", error.what()));
    return nullptr;
  }
}

void bench(const BenchOptions& options, const Callbacks& callbacks, const Print& print) {
  ProtectedFiles inputs;
  inputs.add({options.polygons.path});
  OutputSet outputs(inputs, options.files.overwrite);
  OutputFile* report_file = outputs.create_if_named(options.files.report);
  OutputFile* trace_file = outputs.create_if_named(options.files.trace);
  std::vector<std::string> names = options.generate;
  if (names.empty() && options.polygons.path.empty())
    names.assign(kWorkloadNames.begin(), kWorkloadNames.end());

  with_threads(options.engine.threads, [&] {
    Bench bench(options, callbacks, print);
    if (!options.polygons.path.empty()) {
      Warnings warnings(false, callbacks.warn);
      PolygonLayer layer = read_polygons(options.polygons, warnings);
      outputs.protect(layer.files);
      const Box bounds = layer.polygons.bounds();
      bench.run({options.polygons.path, std::move(layer.polygons), {bounds}});
    }
    for (const std::string& name : names) bench.run(generate_workload(name, options.scale));
    if (report_file != nullptr) report_file->append(bytes_of(bench.report()));
    if (trace_file != nullptr) trace_file->append(bytes_of(trace_json(bench.intervals())));
  });
  outputs.publish();
}

}  // namespace pinpoly
