#include "cli/flags.hpp"
#include "diagnostics/diagnostics.hpp"

namespace pinpoly::cli {

void add_doctor(CLI::App& app, Console& console) {
  const auto files = std::make_shared<RunFiles>();
  CLI::App& command =
      *app.add_subcommand("doctor", "Check the GPU, and measure whether its transfers overlap");
  add_trace_flags(command, *files);
  command.callback([files, &console] { console.print(doctor(console.callbacks(), *files)); });
}

}  // namespace pinpoly::cli
