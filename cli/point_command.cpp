#include "cli/point_command.hpp"

#include "cli/named_layers.hpp"

namespace pinpoly::cli {
namespace {

/// Resume state and .totals files hold a hash of this text, so its form is fixed.
std::string identity(const CLI::App& command) {
  std::map<std::string, CLI::results_t> given;
  for (const CLI::Option* option : command.get_options()) {
    const std::string name = option->get_name();
    const bool names_files = option->get_positional() || name == "--polygons" ||
                             name == "--output" || name == "--format" ||
                             option->get_group().empty();
    if (option->count() > 0 && !names_files && option->get_group() != kRunGroup &&
        option->get_group() != kSpeedGroup)
      given[name] = option->results();
  }
  // The files of the layers are no part of it, nor is the order of their flags.
  for (std::string& layer : given["--with"]) layer.erase(std::min(layer.find('='), layer.size()));
  if (const CLI::Option* flags = command.get_option_no_throw(kLayerFlag))
    given[""] = flags->results();

  std::ranges::sort(given[""]);
  std::string text = command.get_name();
  for (const auto& [name, words] : given) {
    for (const std::string& word : words) text += fmt::format(" {} {}:{}", name, word.size(), word);
  }
  return text;
}

}  // namespace

void add_point_command(CLI::App& app, Console& console, const About& about, RunOptions& options,
                       const std::function<void(CLI::App&)>& add_own_flags,
                       const std::function<Report()>& run) {
  options.command = about.name;
  CLI::App& command = *app.add_subcommand(about.name, about.purpose);
  command.footer(about.examples);
  command.option_defaults()->group(kRunGroup);
  add_config_flag(command);
  add_console_flags(command, console);
  add_text(command, "POINTS", options.points, " ",
           "Files, folders, patterns, @list.txt, or - for a pipe")
      ->required();
  add_report_flag(command, options.files);
  add_trace_flags(command, options.files);
  add_batch_flags(command, options);
  if (about.takes_polygons) add_polygon_flags(command, options);
  command.option_defaults()->group("Result");
  add_text(command, "-o,--output", options.output, "OUT", about.output)->required();
  add_own_flags(command);
  add_filter_flags(command, options);
  add_read_flags(command, options.read);
  add_engine_flags(command, options.engine);
  for (const char* flag : about.without) command.remove_option(command.get_option(flag));

  command.callback([run, &options, &command, &console] {
    options.identity = identity(command);
    options.others = named_layers(command);
    for (LayerOptions& other : options.others)
      other.match.wrap_longitude = options.polygons.match.wrap_longitude;
    const Report report = run();
    if (options.files.report != "-") console.print(report.plan_text);
    console.summary(report.summary(), report.counts);
    const size_t failed = report.count(JobFile::Status::failed);
    if (failed == 0) return;
    throw CLI::RuntimeError(failed == report.files.size() || options.fail_fast ? kFailed
                                                                               : kSomeFilesFailed);
  });
}

}  // namespace pinpoly::cli
