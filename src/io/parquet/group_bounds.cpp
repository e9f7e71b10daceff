#include "io/parquet/group_bounds.hpp"

#include <parquet/geospatial/statistics.h>
#include <parquet/statistics.h>

#include <array>

#include "io/points/parse.hpp"
#include "io/table/geo_metadata.hpp"

namespace pinpoly::parquet {
namespace {

/// NaN where the statistics do not say.
double extreme(const ::parquet::RowGroupMetaData& group, int leaf, bool most) {
  const auto statistics = leaf >= 0 ? group.ColumnChunk(leaf)->statistics() : nullptr;
  if (!statistics || !statistics->HasMinMax()) return kNan;
  const auto pick = [&](const auto& typed) -> double { return most ? typed.max() : typed.min(); };
  if (statistics->physical_type() == ::parquet::Type::DOUBLE)
    return pick(static_cast<const ::parquet::DoubleStatistics&>(*statistics));
  if (statistics->physical_type() == ::parquet::Type::FLOAT)
    return pick(static_cast<const ::parquet::FloatStatistics&>(*statistics));
  return kNan;
}

Box from_leaves(const ::parquet::RowGroupMetaData& group, const std::array<int, 4>& leaves) {
  return {{extreme(group, leaves[0], false), extreme(group, leaves[1], false)},
          {extreme(group, leaves[2], true), extreme(group, leaves[3], true)}};
}

Box from_geometry_type(const ::parquet::ColumnChunkMetaData& column) {
  const auto statistics = column.is_geo_stats_set() ? column.geo_statistics() : nullptr;
  if (!statistics || !statistics->is_valid()) return {};
  const auto valid = statistics->dimension_valid();
  const auto low = statistics->lower_bound();
  const auto high = statistics->upper_bound();
  return valid[0] && valid[1] ? Box{{low[0], low[1]}, {high[0], high[1]}} : Box{};
}

}  // namespace

std::optional<Box> group_bounds(const File& file, int group) {
  const auto metadata = file.metadata().RowGroup(group);
  const std::vector<int>& own = file.point_leaves();
  const table::Description& table = file.description();
  Box box = own.size() >= 2 ? from_leaves(*metadata, {own[0], own[1], own[0], own[1]})
                            : from_geometry_type(*metadata->ColumnChunk(own[0]));
  const auto covering = table::covering_of(*table.schema, static_cast<int>(table.reading.x));
  if (box.empty() && covering) {
    std::array<int, 4> leaves{};
    for (size_t i = 0; i < leaves.size(); ++i)
      leaves[i] = file.metadata().schema()->ColumnIndex((*covering)[i]);
    box = from_leaves(*metadata, leaves);
  }
  // A box across longitude 180 has its least x above its greatest, and so counts as none.
  return box.empty() ? std::nullopt : std::optional(box);
}

std::optional<Box> skippable(const File& file, int group, const ChunkPlan& plan) {
  if (!plan.drops_unmatched || !plan.may_match) return std::nullopt;
  const auto box = group_bounds(file, group);
  return box && !plan.may_match(*box) ? box : std::nullopt;
}

}  // namespace pinpoly::parquet
