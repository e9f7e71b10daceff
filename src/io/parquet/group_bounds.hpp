#pragma once

#include <optional>

#include "io/parquet/parquet_file.hpp"

namespace pinpoly::parquet {

/// A box that holds a row group's points, if the footer gives one: by the statistics of the
/// coordinates, of GeoParquet's covering columns, or of Parquet's own GEOMETRY type.
std::optional<Box> group_bounds(const File& file, int group);

/// That box, if the plan lets the group go unread.
std::optional<Box> skippable(const File& file, int group, const ChunkPlan& plan);

}  // namespace pinpoly::parquet
