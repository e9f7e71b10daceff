#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <new>

#include "cli/flags.hpp"
#include "cli/named_layers.hpp"
#include "cuda/open_gpu.hpp"
#include "io/file/hidden_names.hpp"
#include "io/remote/gdal_files.hpp"

namespace pinpoly::cli {
namespace {

/// Dies of the same signal afterwards, so that a calling shell knows to stop its loop.
void clean_up_and_die(int signal) {
  remove_unfinished_outputs();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void handle_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    // A signal that the caller ignores, as nohup does, stays ignored.
    if (std::signal(signal, clean_up_and_die) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // The write then fails, and is reported like a full disk.
  std::signal(SIGPIPE, SIG_IGN);  // A dropped connection raises SIGPIPE too.
}

/// Each thread has several files of a batch open, and the usual soft limit dates from select().
void allow_more_files() {
  rlimit files{};
  if (getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = std::max(files.rlim_cur, std::min<rlim_t>(files.rlim_max, 65'536));
  setrlimit(RLIMIT_NOFILE, &files);
}

/// Looks for `--log-format json` before parsing, so that even a parse error is logged as JSON.
bool asks_for_json(std::span<char*> words) {
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (word == "--log-format=json" ||
        (word == "json" && words[i - 1] == std::string_view("--log-format")))
      return true;
  }
  return false;
}

int parse_and_run(int argc, char** argv, Console& console) {
  CLI::App app("Tells which polygon each point lies in: exactly, and on the GPU if that is faster.",
               "pinpoly");
  app.set_version_flag("--version",
                       fmt::format("pinpoly {} ({})", PINPOLY_VERSION, cuda::build_description()));
  app.footer(
      "Example:\n  pinpoly classify tile.laz -p buildings.gpkg --class 6 -o out.laz\n\n`pinpoly "
      "COMMAND --help` lists a command's flags.");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  app.get_formatter()->enable_footer_formatting(false);
#define COMMAND(name) add_##name(app, console);
#include "cli/commands.def"
#undef COMMAND
  try {
    std::vector<std::string> words = with_layer_flags({argv + 1, argv + argc});
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::RuntimeError& error) {
    return error.get_exit_code();
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
    const auto commands = app.get_subcommands();
    throw UsageError("{}\n  See `pinpoly {}--help`.", error.what(),
                     commands.empty() ? "" : commands.front()->get_name() + ' ');
  }
  if (app.get_subcommands().empty()) throw UsageError("name a command\n{}", app.help());
  return kDone;
}

int run(int argc, char** argv) {
  handle_signals();
  set_profiler_ranges(cuda::profiler_ranges());
  allow_more_files();
  RemoteFiles::install(gdal_files());
  Console console;
  console.set_json(asks_for_json({argv, argv + argc}));
  try {
    return parse_and_run(argc, argv, console);
  } catch (const ClosedPipe&) {
    clean_up_and_die(SIGPIPE);
  } catch (const UsageError& error) {
    console.error(error.what());
    return kWrongUsage;
  } catch (const std::bad_alloc&) {
    console.error(
        "out of memory\n  Lower --memory, --chunk-size or --threads, or choose fewer polygons with "
        "--where.");
  } catch (const std::exception& error) {
    console.error(error.what());
  }
  return kFailed;
}

}  // namespace
}  // namespace pinpoly::cli

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only if logging fails
  return pinpoly::cli::run(argc, argv);
}
