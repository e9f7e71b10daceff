// A TOML file of flags. Keys are the flags' long names. A table holds the keys for one command.
#include <toml++/toml.h>

#include <algorithm>

#include "cli/named_layers.hpp"
#include "cli/point_command.hpp"
#include "io/file/input_stream.hpp"

namespace pinpoly::cli {
namespace {

CLI::Option* option_for(CLI::App& command, std::string key) {
  std::ranges::replace(key, '_', '-');
  return key == "config" || key == "help"
             ? nullptr
             : command.get_option_no_throw(key == "points" ? "POINTS" : "--" + key);
}

class Config {
 public:
  Config(std::string path, CLI::App& command) : path_(std::move(path)), command_(&command) {
    for (const CLI::Option* option : command.get_options()) {
      if (option->count() > 0) overruled_.insert(option);
    }
  }

  void read() {
    InputStream stream(path_);
    Bytes text(size_t{16} << 20);
    text.resize(stream.read(text));
    try {
      const toml::table all = toml::parse(text_of(text));
      if (const toml::table* own = all[command_->get_name()].as_table())
        read_table(*own, *command_);
      for (const CLI::Option* option : command_->get_options()) {
        if (option->count() > 0) overruled_.insert(option);
      }
      for (const auto& [key, value] : all) read_general(key, value);
    } catch (const toml::parse_error& error) {
      throw UsageError("{}, line {}: {}", path_, error.source().begin.line, error.description());
    }
  }

 private:
  [[noreturn]] void refuse(const toml::key& key, std::string_view fault) const {
    throw UsageError(
        "{}, line {}: '{}' {}\n  Keys are the long names of flags, as in class-from = \"kind\".",
        path_, key.source().begin.line, key.str(), fault);
  }

  void read_general(const toml::key& key, const toml::node& value) {
    const std::string name(key.str());
    const auto commands = command_->get_parent()->get_subcommands(std::function<bool(CLI::App*)>());
    const auto named = std::ranges::find(commands, name, &CLI::App::get_name);
    if (named != commands.end() && value.is_table()) {
      if (*named != command_) read_table(*value.as_table(), **named);
    } else if (CLI::Option* option = option_for(*command_, name)) {
      set(*option, key, value);
    } else if (std::ranges::none_of(commands, [&](CLI::App* other) {
                 return option_for(*other, name) != nullptr;
               })) {
      refuse(key, "is no flag and no command");
    }
  }

  /// Another command's table is only checked.
  void read_table(const toml::table& table, CLI::App& command) {
    for (const auto& [key, value] : table) {
      CLI::Option* option = option_for(command, std::string(key.str()));
      if (option == nullptr) refuse(key, "is no flag of " + command.get_name());
      if (&command == command_) set(*option, key, value);
    }
  }

  std::string word(const toml::key& key, const toml::node& value) const {
    if (const auto* text = value.as_string()) return text->get();
    if (const auto* whole = value.as_integer()) return std::to_string(whole->get());
    if (const auto* real = value.as_floating_point()) return fmt::format("{}", real->get());
    refuse(key, "takes text or a number");
  }

  /// The tables `[with.NAME]`. A file or a flag that is given already stays as it is.
  void set_layers(const toml::table& layers) const {
    for (const auto& [name, layer] : layers) {
      if (!layer.is_table())
        refuse(name, "must be a table, as in [with.roofs], with the key `file`");
      for (const auto& [key, value] : *layer.as_table()) {
        std::string start = key == "file" ? "" : fmt::format(".{}", key.str());
        std::ranges::replace(start, '_', '-');
        start = fmt::format("{}{}=", name.str(), start);
        CLI::Option& option = *command_->get_option(key == "file" ? "--with" : kLayerFlag);
        if (std::ranges::none_of(option.results(), [&](const std::string& given) {
              return given.starts_with(start);
            }))
          option.add_result(start + word(key, value));
      }
    }
  }

  void set(CLI::Option& option, const toml::key& key, const toml::node& value) const {
    if (key == "with" && value.is_table()) return set_layers(*value.as_table());
    const auto overruled = [&](const CLI::Option* other) { return overruled_.contains(other); };
    if (overruled(&option) || std::ranges::any_of(option.get_excludes(), overruled)) return;
    if (option.get_expected_max() == 0) {
      if (!value.is_boolean()) refuse(key, "takes true or false");
      if (value.value_or(false)) option.add_result("true");
      return;
    }
    const toml::array* items = value.as_array();
    if (items == nullptr) return void(option.add_result(word(key, value)));
    std::vector<std::string> words;
    for (const toml::node& item : *items) words.push_back(word(key, item));
    const bool repeats = option.get_expected_max() > 1 ||
                         option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
    option.add_result(repeats ? words : std::vector{CLI::detail::join(words, ",")});
  }

  std::string path_;
  CLI::App* command_;
  std::set<const CLI::Option*> overruled_;  ///< Set by the command line, or the command's table.
};

}  // namespace

void add_config_flag(CLI::App& command) {
  command
      .add_option_function<std::string>(
          "--config", [&command](const std::string& path) { Config(path, command).read(); },
          "Take the flags that are not given from this file")
      ->option_text("FILE.toml")
      ->callback_priority(CLI::CallbackPriority::First);
}

}  // namespace pinpoly::cli
