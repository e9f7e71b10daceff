// A patch holds what an edit replaces in a layered chunk: the first record with any added bytes,
// then a size for each layer and for each added byte, and then those layers. A layer that stays as
// it is has the size kLeftOut.
#pragma once

#include "io/laz/coder/chunks.hpp"

namespace pinpoly::laz {

constexpr uint32_t patch_head_size(const RecordLayout& layout, uint32_t added) noexcept {
  return static_cast<uint32_t>(layout.size + added + (layout.layers() + added) * sizeof(uint32_t));
}

/// Whether a patch can replace these layers. The others are tied to the position layer, or follow a
/// waveform's layer, which the coder does not know.
constexpr bool can_patch(const RecordLayout& layout, LayerSet layers) noexcept {
  LayerSet labels;
  labels.put(kClassLayer);
  labels.put(kFlagLayer);
  if (layout.format.wave != 0) return (layers.bits & ~labels.bits) == 0;
  return !layers.has(kPositionLayer) && !layers.has(kAngleLayer) && !layers.has(kSourceLayer) &&
         !layers.has(kTimeLayer);
}

/// Writes all of a patch but its first record, and returns its size, or zero if that exceeds
/// `capacity`. `field_at(offset)` gives the points' field at that offset of the record. The added
/// bytes follow the record. `scratch.infos` are those of the position layer.
template <class Team, class FieldAt>
PINPOLY_INLINE uint32_t write_patch(const RecordLayout& layout, uint32_t version, LayerSet changed,
                                    uint32_t added, FieldAt field_at, uint32_t count,
                                    Scratch scratch, uint8_t* patch, uint32_t capacity) noexcept {
  using Out = Writer<Team>;
  StreamPacker<Team> streams(patch, patch_head_size(layout, added), capacity);
  const auto set_size = [&](size_t layer, uint32_t size) {
    write(patch + layout.size + added + layer * sizeof(uint32_t), size);
  };
  const auto write_item = [&](auto item, size_t layer, Strided values) {
    set_size(layer, streams.add([&](Out& out) {
      return code_item_layer<decltype(item)>(out, scratch.slots, values, scratch.infos, count,
                                             version);
    }));
  };
  for (size_t layer = 0; layer < layout.layers(); ++layer) set_size(layer, kLeftOut);
  for_each_later_layer(
      layout,
      [&](auto field, uint32_t layer, uint32_t offset) {
        using Field = decltype(field);
        if constexpr (Field::kChangeFlag == 0) {
          if (!changed.has(layer)) return;
          set_size(layer, streams.add([&](Out& out) {
            return code_layer<Field>(out, scratch.slots, field_at(offset), scratch.infos, count) ||
                   std::is_same_v<Field, HeightField>;
          }));
        }
      },
      [&](auto item, uint32_t layer, uint32_t offset) {
        if (changed.has(layer)) write_item(item, layer, field_at(offset));
      });
  for (uint32_t byte = 0; byte < added; ++byte) {
    // Most bytes of an id are the same for all points, and finding that out is quicker than coding.
    const Strided values = field_at(static_cast<uint32_t>(layout.size + byte));
    uint32_t changes = 0;
    for (uint32_t i = Team::lane(); i < count; i += Team::kLanes)
      changes += values.get<1>(i) != values.get<1>(0) ? 1 : 0;
    set_size(layout.layers() + byte, 0);
    if (Team::sum(changes) > 0) write_item(ExtraByte{}, layout.layers() + byte, values);
  }
  Team::sync();
  return streams.size();
}

}  // namespace pinpoly::laz
