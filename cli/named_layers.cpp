#include "cli/named_layers.hpp"

#include <algorithm>

#include "expr/graph.hpp"
#include "support/text.hpp"

namespace pinpoly::cli {
namespace {

LayerFlags flags_of(const std::string& layer) {
  return [layer](std::string_view option) {
    if (option == "wrap-longitude") return polygons_flag(option);  // One flag for all layers.
    if (option == "polygons-crs") option = "crs";
    if (option == "polygons-encoding") option = "encoding";
    return fmt::format("--{}.{}", layer, option);
  };
}

/// `words` are the layer's flags without its name.
void parse_layer(LayerOptions& layer, std::vector<std::string> words) {
  CLI::App app;
  app.set_help_flag();
  add_shape_flags(app, layer);
  add_text(app, "--crs", layer.query.crs, "", "");
  add_text(app, "--encoding", layer.query.encoding, "", "");
  add_text(app, "--polygons-geometry", layer.query.geometry, "", "");
  add_enum(app, "--overlap", {"first", "last", "smallest"}, layer.match.overlap, "");
  auto* x = add_text(app, "--x", layer.columns.x, "", "");
  auto* y = add_text(app, "--y", layer.columns.y, "", "")->needs(x);
  x->needs(y);
  add_text(app, "--geometry", layer.columns.geometry, "", "")->excludes(x, y);
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) names.push_back(option->get_name().substr(2));
  for (const std::string& word : words) {
    const std::string name = word.substr(2, word.find('=') - 2);
    if (std::ranges::count(names, name) == 0)
      throw UsageError("--{}.{} is no flag\n  {}A layer's flags are {}.", layer.name, name,
                       suggestion(name, names), listed(names));
  }
  std::ranges::reverse(words);
  try {
    app.parse(words);
  } catch (const std::runtime_error& error) {
    throw UsageError("the layer {}: {}", layer.name, error.what());
  }
}

}  // namespace

std::vector<std::string> with_layer_flags(std::span<char*> words) {
  std::vector<std::string> all;
  bool ended = false;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string word = words[i];
    const size_t dot = word.find('.');
    ended |= word == "--";
    if (!ended && word.starts_with("--polygon.")) {
      const std::string flag = word.substr(dot + 1, word.find('=') - dot - 1);
      word.replace(0, dot + 1, flag == "crs" || flag == "encoding" ? "--polygons-" : "--");
    } else if (!ended && word.starts_with("--") && dot != std::string::npos &&
               expr::is_plain_name(word.substr(2, dot - 2))) {
      if (word.find('=') == std::string::npos) {
        if (++i == words.size()) throw UsageError("{} needs a value", word);
        word += fmt::format("={}", words[i]);
      }
      word.replace(0, 2, fmt::format("{}=", kLayerFlag));
    }
    all.push_back(std::move(word));
  }
  return all;
}

void add_shape_flags(CLI::App& command, LayerOptions& layer) {
  MatchOptions& match = layer.match;
  add_layer_flags(command, layer.query);
  add_enum(command, "--boundary", {"inside", "outside", "unique"}, match.boundary,
           "How a point exactly on an edge counts (default: inside)");
  auto* buffer = add_metres(command, "--buffer", match.buffer, -1e6, 1e6,
                            "Grow the polygons by this distance, or shrink them if it is negative; "
                            "lines and points reach this far");
  add_text(command, "--buffer-from", match.buffer_from, "FIELD",
           "The attribute with each shape's own buffer")
      ->excludes(buffer);
  add_metres(command, "--nearest", match.nearest, 0, 1e150,
             "Give an unmatched point the closest shape within this distance");
  add_text(command, "--match", layer.test, "COND",
           "A shape that fails this condition leaves the point to the next");
}

void add_named_layer_flags(CLI::App& command) {
  const auto add = [&](const char* flag, const char* help) {
    return command
        .add_option(flag, CLI::callback_t([](const CLI::results_t&) { return true; }), help)
        ->take_all();
  };
  add("--with",
      "Add a layer for expressions; repeatable. Its flags are --NAME.layer, .where, .crs, "
      ".encoding, .boundary, .overlap, "
      ".buffer, .buffer-from, .nearest and .match, and .x, .y or .geometry for the points' columns")
      ->option_text("NAME=FILE");
  add(kLayerFlag, "")->group("");
}

std::vector<LayerOptions> named_layers(const CLI::App& command) {
  std::vector<LayerOptions> layers;
  if (command.get_option_no_throw("--with") == nullptr) return layers;
  std::map<std::string, std::vector<std::string>> words;
  std::vector<std::string> names;
  for (const std::string& given : command.get_option("--with")->results()) {
    const std::string name = given.substr(0, given.find('='));
    if (name.size() + 1 >= given.size() || !expr::is_plain_name(name))
      throw UsageError(
          "--with: '{}' is not NAME=FILE\n  A name has letters, digits and _, as in --with "
          "roofs=buildings.gpkg.",
          given);
    if (lower_case(name) == kPolygonLayer || !words.try_emplace(lower_case(name)).second)
      throw UsageError(
          "--with: the name '{}' is taken\n  Each layer needs its own, and 'polygon' is that of "
          "-p.",
          name);
    layers.push_back({.name = names.emplace_back(name),
                      .query = {.path = given.substr(name.size() + 1), .flag = flags_of(name)}});
  }
  require_usage(layers.size() < expr::Graph::kMostLayers, "--with adds at most 31 layers");
  for (const std::string& given : command.get_option(kLayerFlag)->results()) {
    const std::string name = given.substr(0, given.find('.'));
    const auto own = words.find(lower_case(name));
    if (own == words.end() || name == given) {
      throw UsageError("--{}: there is no layer '{}' of --with\n  {}Add it with --with {}=FILE.",
                       given.substr(0, given.find('=')), name, suggestion(name, names), name);
    }
    own->second.push_back("--" + given.substr(name.size() + 1));
  }
  for (LayerOptions& layer : layers) parse_layer(layer, words.at(lower_case(layer.name)));
  return layers;
}

}  // namespace pinpoly::cli
