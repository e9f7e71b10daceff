#include "cli/flags.hpp"
#include "diagnostics/diagnostics.hpp"
#include "diagnostics/workloads.hpp"

namespace pinpoly::cli {

void add_bench(CLI::App& app, Console& console) {
  const auto options = std::make_shared<BenchOptions>();
  CLI::App& command = *app.add_subcommand(
      "bench", "Measure how fast points are located, in generated layers or your own");
  command.footer(R"(Examples:
  pinpoly bench
  pinpoly bench -p zones.shp --points 500M --trace zones.json)");
  auto* polygons =
      add_text(command, "-p,--polygons", options->polygons.path, "FILE", "Your own layer");
  add_layer_flags(command, options->polygons);
  for (const char* flag : {"--layer", "--where"}) command.get_option(flag)->needs(polygons);
  add_choice(
      command, "--generate", {kWorkloadNames.begin(), kWorkloadNames.end()},
      [options](size_t i) { options->generate.emplace_back(kWorkloadNames[i]); },
      "A generated layer; repeatable (default: all, unless -p is given)")
      ->take_all();
  command.add_option("--scale", options->scale, "Multiply the size of generated layers")
      ->check(CLI::Range(1e-6, 100.0))
      ->option_text("FACTOR");
  add_count(command, "--points", options->points, 100'000'000'000,
            "The number of random points (default 200M with a GPU, 20M without)");
  add_count(command, "--grid", options->grid, 16384,
            "Measure only the solvers of ground and terrain, on N by N cells");
  add_report_flag(command, options->files);
  add_trace_flags(command, options->files);
  add_engine_flags(command, options->engine);
  for (const char* flag : {"-p", "--generate", "--points", "--report", "--trace"})
    command.get_option("--grid")->excludes(command.get_option(flag));
  for (const char* flag : {"--memory", "--devices"})
    command.remove_option(command.get_option(flag));
  command.callback([options, &console] {
    options->engine.validate();
    const auto print = [&](const std::string& text) { console.print(text); };
    if (options->grid != 0) return bench_solvers(*options, console.callbacks(), print);
    bench(*options, console.callbacks(), print);
  });
}

}  // namespace pinpoly::cli
