// `--with NAME=FILE`, and the flags `--NAME.FLAG` of each such layer.
#pragma once

#include "cli/flags.hpp"

namespace pinpoly::cli {

/// CLI11 must know a flag's name beforehand. So each `--NAME.FLAG VALUE` reaches it as this hidden
/// flag, with the value `NAME.FLAG=VALUE`.
constexpr const char* kLayerFlag = "--layer-flag";

/// The words of the command line, with the layers' flags rewritten so. `--polygon.FLAG` becomes the
/// plain flag.
std::vector<std::string> with_layer_flags(std::span<char*> words);

void add_named_layer_flags(CLI::App& command);

/// The layers that the parsed command names. Throws UsageError.
std::vector<LayerOptions> named_layers(const CLI::App& command);

/// Adds the flags that every layer has, but for its CRS, overlap rule and coordinates.
void add_shape_flags(CLI::App& command, LayerOptions& layer);

}  // namespace pinpoly::cli
