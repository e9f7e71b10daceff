// The man page, made from the flags as they are declared.
#include <set>

#include "cli/flags.hpp"

namespace pinpoly::cli {
namespace {

std::string roff(std::string_view text) {
  std::string out = "\\&";
  for (const char c : text) {
    out += c == '-' ? "\\-" : c == '\\' ? "\\e" : c == '\'' ? "\\(aq" : std::string(1, c);
    if (c == '\n') out += "\\&";
  }
  return out + '\n';
}

std::string entry(const CLI::Option& option) {
  const std::string names =
      option.get_positional() ? option.get_name(true) : option.get_name(false, true);
  return ".TP\n.B " + roff(CLI::detail::trim_copy(names + ' ' + option.get_option_text())) +
         roff(option.get_description());
}

std::string manual(const CLI::App& app) {
  std::string text =
      ".TH PINPOLY 1\n.nh\n.ad l\n.SH NAME\npinpoly \\- tell which polygon each point lies in\n.SH "
      "SYNOPSIS\n"
      ".B pinpoly\nCOMMAND POINTS... \\-p POLYGONS \\-o OUT [FLAG...]\n.SH DESCRIPTION\n" +
      roff(app.get_description());
  // Groups of flags that a command shares with an earlier one are only named.
  std::set<std::string> shown;
  for (const CLI::App* command : app.get_subcommands({})) {
    text += fmt::format(".SH pinpoly {}\n{}", command->get_name(),
                        roff(command->get_description() + '.'));
    std::vector<std::string> shared;
    for (const std::string& group : command->get_groups()) {
      std::string entries;
      for (const CLI::Option* option : command->get_options()) {
        if (option->get_group() == group && option != command->get_help_ptr())
          entries += entry(*option);
      }
      if (entries.empty()) continue;
      if (!shown.insert(entries).second) {
        shared.push_back('"' + group.substr(0, group.find(" (")) + '"');
        continue;
      }
      text += (group == "OPTIONS" ? "" : ".SS " + roff(group)) + entries;
    }
    if (!shared.empty())
      text += ".PP\n" +
              roff("It also takes the flags above under " + CLI::detail::join(shared, ", ") + '.');
    if (!command->get_footer().empty())
      text += ".PP\n.nf\n" + roff(command->get_footer()) + ".fi\n";
  }
  return text +
         ".SH EXIT STATUS\n0 if done, 1 if it failed, 2 for wrong usage, and 3 if some of several "
         "files failed.\n";
}

}  // namespace

void add_manual(CLI::App& app, Console& console) {
  app.add_subcommand("manual", "Print the man page")
      ->footer("Example:\n  pinpoly manual | man -l -")
      ->callback([&] { console.print(manual(app)); });
}

}  // namespace pinpoly::cli
