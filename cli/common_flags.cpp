#include <algorithm>
#include <charconv>
#include <cmath>

#include "cli/plan_flags.hpp"
#include "support/text.hpp"

namespace pinpoly::cli {
namespace {

/// Reads "1.5G". Each of k, M, G and T multiplies by `step` once more; B or iB may follow.
size_t parse_amount(const std::string& flag, const std::string& text, double step, size_t most) {
  double value = 0;
  const char* end = text.data() + text.size();
  std::string unit = lower_case({std::from_chars(text.data(), end, value).ptr, end});
  if (unit.ends_with('b')) unit.resize(unit.size() - (unit.ends_with("ib") ? 2 : 1));
  if (const size_t power = std::string_view("kmgt").find(unit);
      unit.size() == 1 && power != std::string::npos) {
    value = std::round(value * std::pow(step, power + 1));
    unit.clear();
  }
  if (!unit.empty() || !(value >= 1 && value <= static_cast<double>(most)) ||
      value != std::floor(value)) {
    throw UsageError("{}: '{}' is not a whole number from 1 to {}", flag, text, with_commas(most));
  }
  return static_cast<size_t>(value);
}

CLI::Option* add_amount(CLI::App& command, const std::string& flag, size_t& value, double step,
                        size_t most, const std::string& help) {
  return command.add_option_function<std::string>(
      flag, [=, &value](const std::string& text) { value = parse_amount(flag, text, step, most); },
      help);
}

std::vector<int> parse_devices(const std::string& text) {
  std::vector<int> devices;
  if (text == "all") return devices;
  for (const std::string& word : CLI::detail::split(text, ',')) {
    int number = -1;
    const char* end = word.data() + word.size();
    if (std::from_chars(word.data(), end, number).ptr != end || number < 0)
      throw UsageError("--devices: '{}' is neither all nor numbers such as 0,1", text);
    devices.push_back(number);
  }
  return devices;
}

}  // namespace

CLI::Option* add_choice(CLI::App& command, const std::string& flag, std::vector<std::string> names,
                        const std::function<void(size_t)>& take, const std::string& help) {
  const std::string shown = CLI::detail::join(names, "|");
  const auto take_all = [=, names = std::move(names)](const CLI::results_t& words) {
    for (const std::string& word : words) {
      const auto found = std::ranges::find(names, lower_case(word));
      if (found == names.end())
        throw UsageError("{}: '{}' is not one of {}", flag, word, listed(names));
      take(found - names.begin());
    }
    return true;
  };
  return command.add_option(flag, CLI::callback_t(take_all), help)->option_text(shown);
}

CLI::Option* add_count(CLI::App& command, const std::string& flag, size_t& value, size_t most,
                       const std::string& help) {
  return add_amount(command, flag, value, 1000, most, help)->option_text("N");
}

void add_engine_flags(CLI::App& command, EngineOptions& engine) {
  auto* backend = add_enum(command, "--backend", {"auto", "cuda", "cpu"}, engine.backend,
                           "auto takes the one that will finish first");
  auto* transfer = add_choice(
      command, "--transfer", {"auto", "memcpy", "copy-kernel", "mapped"},
      [&engine](size_t i) {
        engine.transfer = i == 0 ? std::nullopt : std::optional(kTransfers[i - 1]);
      },
      "How points reach the GPU; naming a mode implies --backend cuda");
  auto* zero_copy = command
                        .add_flag_callback(
                            "--zero-copy", [&engine] { engine.transfer = Transfer::copy_kernel; },
                            "Short for --transfer copy-kernel")
                        ->excludes(transfer)
                        ->option_text(" ");
  auto* devices = command
                      .add_option_function<std::string>(
                          "--devices",
                          [&engine](const std::string& text) {
                            engine.devices = parse_devices(text);
                            engine.names_devices = true;
                          },
                          "The GPUs to use, as 0,1 or all; implies --backend cuda")
                      ->option_text("LIST");
  for (CLI::Option* option :
       {backend, transfer, zero_copy, devices,
        add_count(command, "--streams", engine.streams, 64, "CUDA streams on each GPU (default 3)"),
        add_count(command, "--chunk-size", engine.chunk_size, 2'000'000'000, "Points in a chunk"),
        add_count(command, "--threads", engine.threads, 1024, "CPU threads (default: one a core)"),
        add_amount(command, "--memory", engine.memory, 1024, size_t{1} << 50,
                   "Limit on the buffers for points, as in 512M")
            ->option_text("SIZE")}) {
    option->group(kSpeedGroup);
  }
}

void settle(EngineOptions& engine) {
  if (!engine.transfer && !engine.names_devices) return;
  if (engine.backend == BackendChoice::cpu) {
    throw UsageError("--transfer, --zero-copy and --devices are for the GPU, but --backend is cpu");
  }
  engine.backend = BackendChoice::cuda;
}

void add_console_flags(CLI::App& command, Console& console) {
  command.add_flag_callback(
      "-v,--verbose", [&console] { console.set_verbosity(Console::Verbosity::verbose); },
      "Explain each choice");
  command.add_flag_callback(
      "-q,--quiet", [&console] { console.set_verbosity(Console::Verbosity::quiet); },
      "Show only errors");
  add_choice(
      command, "--log-format", {"text", "json"}, [&console](size_t i) { console.set_json(i == 1); },
      "json writes each message as one line");
}

void add_trace_flags(CLI::App& command, RunFiles& files) {
  command.add_option("--trace", files.trace, "Write a timeline that Perfetto opens")
      ->option_text("FILE.json");
  command.add_flag("--overwrite", files.overwrite, "Replace outputs that exist");
}

void add_report_flag(CLI::App& command, RunFiles& files) {
  command.add_option("--report", files.report, "Write the figures of the run as JSON")
      ->option_text("FILE.json");
}

}  // namespace pinpoly::cli
