#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "cli/console.hpp"
#include "jobs/job.hpp"

namespace pinpoly::cli {

enum ExitStatus : uint8_t { kDone = 0, kFailed = 1, kWrongUsage = 2, kSomeFilesFailed = 3 };

// Each adds a subcommand, which runs once the whole command line has been parsed.
void add_point_command(CLI::App& app, Console& console, Verb verb);
void add_info(CLI::App& app, Console& console);
void add_doctor(CLI::App& app, Console& console);
void add_bench(CLI::App& app, Console& console);
void add_completions(CLI::App& app, Console& console);
void add_manual(CLI::App& app, Console& console);

/// Adds an option that takes one of `names`, and passes on its position among them.
CLI::Option* add_choice(CLI::App& command, const std::string& flag, std::vector<std::string> names,
                        const std::function<void(size_t)>& take, const std::string& help);

/// The same for an enum whose values are in the order of `names`.
template <class Enum>
CLI::Option* add_enum(CLI::App& command, const std::string& flag, std::vector<std::string> names,
                      Enum& value, const std::string& help) {
  return add_choice(
      command, flag, std::move(names), [&value](size_t i) { value = static_cast<Enum>(i); }, help);
}

/// Adds an option that takes a count such as 50000, 2M or 1e9.
CLI::Option* add_count(CLI::App& command, const std::string& flag, size_t& value, size_t most,
                       const std::string& help);

/// `--backend`, `--transfer` and the tuning flags. Follow them with `settle`.
void add_engine_flags(CLI::App& command, EngineOptions& engine);
/// Applies the rule that naming a transfer mode means the GPU.
void settle(EngineOptions& engine);

/// `-q`, `-v` and `--log-format`.
void add_console_flags(CLI::App& command, Console& console);
void add_trace_flags(CLI::App& command, RunFiles& files);
void add_report_flag(CLI::App& command, RunFiles& files);

}  // namespace pinpoly::cli
