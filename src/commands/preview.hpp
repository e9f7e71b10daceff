#pragma once

#include "batch/run.hpp"
#include "commands/polygon_columns.hpp"

namespace pinpoly {

enum class Colouring : uint8_t { polygon, classes, height };

struct PreviewOptions : RunOptions {
  ColumnOptions columns;
  std::optional<Colouring> colouring;
  size_t size = 1000;  ///< The map's longer side, in pixels.

  void validate();
};

/// Draws the points, and any polygons, as a PNG.
void preview(const PreviewOptions& options, Run& run);

}  // namespace pinpoly
