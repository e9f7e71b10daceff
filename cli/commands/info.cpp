#include "cli/flags.hpp"
#include "diagnostics/diagnostics.hpp"

namespace pinpoly::cli {

void add_info(CLI::App& app, Console& console) {
  const auto files = std::make_shared<std::vector<std::string>>();
  CLI::App& command = *app.add_subcommand("info", "Describe point, polygon or raster files");
  command.footer("Example:\n  pinpoly info tile.laz buildings.gpkg");
  command.add_option("FILE", *files, "Any file that classify reads")
      ->required()
      ->option_text("...");
  command.callback([files, &console] {
    size_t failures = 0;
    for (const std::string& file : *files) {
      try {
        console.print(describe_file(file, console.callbacks()));
      } catch (const Error& error) {
        if (files->size() == 1) throw;
        console.error(error.what());
        ++failures;
      }
    }
    if (failures > 0)
      throw CLI::RuntimeError(failures == files->size() ? kFailed : kSomeFilesFailed);
  });
}

}  // namespace pinpoly::cli
