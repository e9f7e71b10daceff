// Shell completions, made from the flags as they are declared.
#include <algorithm>

#include "cli/flags.hpp"

namespace pinpoly::cli {
namespace {

struct Flag {
  std::vector<std::string> names;
  std::string help;
  bool takes_value;
  bool takes_file;
  std::string choices;  ///< With spaces between them.
};

std::vector<Flag> flags_of(const CLI::App& command) {
  std::vector<Flag> flags;
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) continue;
    const std::string& value = option->get_option_text();
    Flag& flag =
        flags.emplace_back(Flag{{},
                                option->get_description(),
                                option->get_expected_max() > 0,
                                value.starts_with("FILE") || value == "OUT" || value == "CRS",
                                value.find('|') != std::string::npos ? value : ""});
    std::ranges::replace(flag.choices, '|', ' ');
    for (const std::string& name : option->get_snames()) flag.names.push_back('-' + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
  }
  return flags;
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return CLI::detail::find_and_replace(std::move(text), from, to);
}

std::string quoted(const std::string& text) { return "'" + replaced(text, "'", R"('\'')") + "'"; }

std::vector<const CLI::App*> commands_of(const CLI::App& app) { return app.get_subcommands({}); }

std::string for_bash(const CLI::App& app) {
  std::string names;
  std::string values;
  std::string flags;
  for (const CLI::App* command : commands_of(app)) {
    names += command->get_name() + ' ';
    flags += fmt::format("      {}) words='", command->get_name());
    for (const Flag& flag : flags_of(*command)) {
      for (const std::string& name : flag.names) {
        flags += name + ' ';
        if (!flag.choices.empty())
          values +=
              fmt::format("    {}:{}) words='{}' ;;\n", command->get_name(), name, flag.choices);
      }
    }
    flags += "' ;;\n";
  }
  return fmt::format(R"(# shellcheck shell=bash
_pinpoly() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} words=
  case ${{COMP_WORDS[1]}}:${{COMP_WORDS[COMP_CWORD - 1]}} in
{}  esac
  if ((COMP_CWORD == 1)); then
    words='{}--help --version'
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}}
complete -o default -F _pinpoly pinpoly
)",
                     values, names, flags);
}

std::string for_zsh(const CLI::App& app) {
  std::string names;
  std::string cases;
  for (const CLI::App* command : commands_of(app)) {
    names +=
        fmt::format("    {}\n", quoted(command->get_name() + ':' + command->get_description()));
    cases += fmt::format("  {}) _arguments", command->get_name());
    for (const Flag& flag : flags_of(*command)) {
      std::string value = flag.takes_file ? ":file:_files" : ":value: ";
      if (!flag.choices.empty()) value = fmt::format(":value:({})", flag.choices);
      for (const std::string& name : flag.names)
        cases +=
            " \\\n    " + quoted(fmt::format("*{}[{}]{}", name, replaced(flag.help, ":", "\\:"),
                                             flag.takes_value ? value : ""));
    }
    cases += " \\\n    '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef pinpoly
if ((CURRENT == 2)); then
  local -a names=(
{}  )
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string for_fish(const CLI::App& app) {
  std::string text;
  for (const CLI::App* command : commands_of(app)) {
    text += fmt::format("complete -c pinpoly -f -n __fish_use_subcommand -a {} -d {}\n",
                        command->get_name(), quoted(command->get_description()));
    for (const Flag& flag : flags_of(*command)) {
      text += fmt::format("complete -c pinpoly -n '__fish_seen_subcommand_from {}'",
                          command->get_name());
      for (const std::string& name : flag.names)
        text += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
      if (flag.takes_value) text += flag.takes_file ? " -r" : " -x";
      if (!flag.choices.empty()) text += " -a " + quoted(flag.choices);
      text += fmt::format(" -d {}\n", quoted(flag.help));
    }
  }
  return text;
}

}  // namespace

void add_completions(CLI::App& app, Console& console) {
  CLI::App& command = *app.add_subcommand("completions", "Print the completions for a shell");
  command.footer("Example:\n  source <(pinpoly completions bash)");
  add_choice(
      command, "SHELL", {"bash", "zsh", "fish"},
      [&](size_t i) { console.print(std::array{for_bash, for_zsh, for_fish}[i](app)); },
      "The shell")
      ->required();
}

}  // namespace pinpoly::cli
