#include "diagnostics/bench.hpp"

#include "cli/commands.hpp"
#include "jobs/workloads.hpp"

namespace pinpoly::cli {

void add_bench(CLI::App& app, Console& console) {
  const auto plan = std::make_shared<BenchPlan>();
  CLI::App& command =
      *app.add_subcommand("bench", "Measure the engine on generated layers or your own");
  command.footer(R"(Examples:
  pinpoly bench
  pinpoly bench -p zones.shp --points 500M --trace zones.json)");
  auto* polygons =
      command.add_option("-p,--polygons", plan->polygons, "Your own layer")->option_text("FILE");
  command.add_option("--layer", plan->layer, "The layer, if the file has several")
      ->option_text("NAME")
      ->needs(polygons);
  command.add_option("--where", plan->where, "Use only the polygons that meet this condition")
      ->option_text("SQL")
      ->needs(polygons);
  add_choice(
      command, "--generate", {kWorkloadNames.begin(), kWorkloadNames.end()},
      [plan](size_t i) { plan->generate.emplace_back(kWorkloadNames[i]); },
      "A generated layer; repeatable (default: all, unless -p is given)")
      ->take_all();
  command.add_option("--scale", plan->scale, "Multiply the size of generated layers")
      ->check(CLI::Range(1e-6, 100.0))
      ->option_text("FACTOR");
  add_count(command, "--points", plan->points, 100'000'000'000,
            "Random points (default 200M with a GPU, 20M without)");
  add_count(command, "--grid", plan->grid, 16384,
            "Measure only the solvers of ground and terrain, on N by N cells");
  add_report_flag(command, plan->files);
  add_trace_flags(command, plan->files);
  add_engine_flags(command, plan->engine);
  for (const char* flag : {"-p", "--generate", "--points", "--report", "--trace"})
    command.get_option("--grid")->excludes(command.get_option(flag));
  for (const char* flag : {"--memory", "--devices"})
    command.remove_option(command.get_option(flag));
  command.callback([plan, &console] {
    settle(plan->engine);
    const auto print = [&](const std::string& text) { console.print(text); };
    if (plan->grid != 0) return bench_solvers(*plan, console.host(), print);
    bench(*plan, console.host(), print);
  });
}

}  // namespace pinpoly::cli
