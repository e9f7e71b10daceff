// Whole chunks of point formats 0 to 3 and 6 to 8, from their bytes to raw records and back.
#pragma once

#include <type_traits>

#include "io/laz/coder/decode_status.hpp"
#include "io/laz/coder/layered.hpp"
#include "io/laz/coder/one_stream.hpp"

namespace pinpoly::laz {

/// A coder's memory: `slots_for` slots, and in formats 6 to 8 a PointInfo for each point.
struct Scratch {
  Slots slots;
  PointInfo* infos;
  bool has_positions = false;  ///< The position layer is decoded already, with its `infos`.
};

constexpr uint32_t slots_for(const RecordLayout& layout) noexcept {
  return layout.format.extended() ? kLayerSlots : OneStream::slots_for(layout.extra_bytes());
}

constexpr uint32_t kAngleOffset = 18;
constexpr uint32_t kSourceOffset = 20;

/// Calls `field(Field, layer, offset)` or `item(Item, layer, offset)` for each layer after the
/// first.
template <class OnField, class OnItem>
PINPOLY_INLINE void for_each_later_layer(const RecordLayout& layout, OnField field, OnItem item) {
  const PointFormat format = layout.format;
  uint32_t layer = 1;
  field(HeightField{}, layer++, 8);
  field(ClassField{}, layer++, 16);
  field(FlagField{}, layer++, 15);
  field(IntensityField{}, layer++, 12);
  field(AngleField{}, layer++, kAngleOffset);
  field(UserDataField{}, layer++, 17);
  field(SourceField{}, layer++, kSourceOffset);
  field(TimeField{}, layer++, format.time);
  if (format.colour != 0) item(Colour{}, layer++, format.colour);
  if (format.infrared != 0) item(Infrared{}, layer++, format.infrared);
  for (uint32_t offset = format.size; offset < layout.size; ++offset)
    item(ExtraByte{}, layer++, offset);
}

/// Reads layers in their order, from a chunk whose sizes are known to add up. Each field's first
/// value must be in place before its layer is read. After any damage it reads no more.
template <class Team>
class LayerReader {
 public:
  PINPOLY_INLINE LayerReader(const uint8_t* chunk, const RecordLayout& layout, uint32_t count,
                             Scratch scratch, LayerSet wanted) noexcept
      : wanted_(wanted),
        sizes_(chunk + layout.layer_size_offset(0)),
        bytes_(chunk + layout.layered_head_size()),
        count_(count),
        scratch_(scratch) {}

  PINPOLY_INLINE DecodeStatus status() const noexcept { return status_; }

  /// Also sets each label's returns and channel, and copies the first label's other flags to it.
  PINPOLY_INLINE void read_positions(Strided positions, Strided labels) noexcept {
    const auto first = read<Labels>(labels.first);
    PointInfo* infos = scratch_.infos;
    infos[0] = {first.returns, first.channel()};
    const uint32_t size = seek(0);
    if (!scratch_.has_positions && (count_ > 1 || size != 0)) {
      In in(bytes_, size);
      PositionLayer::code(in, scratch_.slots, positions, infos, count_);
      status_ = status_of(in, size, kMaxLayerPadding);
    }
    Team::sync();
    for (uint32_t i = 1 + Team::lane(); i < count_ && status_ == DecodeStatus::ok;
         i += Team::kLanes)
      labels.put<2>(i, infos[i].returns | ((first.flags & 0xCF) | (infos[i].channel << 4)) << 8);
    Team::sync();
  }

  template <class Field>
  PINPOLY_INLINE void read_field(uint32_t layer, Strided values) noexcept {
    const uint32_t size = seek(layer);
    if (size == 0 && !std::is_same_v<Field, FlagField>) repeat_first<Field::kBytes>(values);
    if (size == 0 || size == kLeftOut) return;
    In in(bytes_, size);
    code_layer<Field>(in, scratch_.slots, values, scratch_.infos, count_);
    status_ = status_of(in, size, kMaxLayerPadding);
  }

  template <class Item>
  PINPOLY_INLINE void read_item(uint32_t layer, Strided values, uint32_t version) noexcept {
    const uint32_t size = seek(layer);
    if (size == 0) repeat_first<Item::kBytes>(values);
    if (size == 0 || size == kLeftOut) return;
    In in(bytes_, size);
    code_item_layer<Item>(in, scratch_.slots, values, scratch_.infos, count_, version);
    status_ = status_of(in, size, kMaxLayerPadding);
  }

 private:
  using In = Reader<Team>;

  /// Moves on to the layer, and returns its size.
  PINPOLY_INLINE uint32_t seek(uint32_t layer) noexcept {
    for (;; ++layer_) {
      const auto size = read<uint32_t>(sizes_ + sizeof(uint32_t) * layer_);
      if (layer_ == layer)
        return status_ == DecodeStatus::ok && (layer == kPositionLayer || wanted_.has(layer))
                   ? size
                   : kLeftOut;
      bytes_ += size == kLeftOut ? 0 : size;
    }
  }

  template <uint32_t Size>
  PINPOLY_INLINE void repeat_first(Strided values) const noexcept {
    const uint64_t first = values.get<Size>(0);
    for (uint32_t i = 1 + Team::lane(); i < count_; i += Team::kLanes) values.put<Size>(i, first);
  }

  LayerSet wanted_;
  const uint8_t* sizes_;
  const uint8_t* bytes_;
  uint32_t layer_ = 0;
  uint32_t count_;
  Scratch scratch_;
  DecodeStatus status_ = DecodeStatus::ok;
};

/// Decodes a chunk, which must hold at least its first record. If `Layered`, its layer sizes must
/// add up, and the field of a layer that is kLeftOut or not `wanted` is not written. `version` is
/// the item version.
template <class Team, bool Layered>
PINPOLY_INLINE DecodeStatus read_chunk(const uint8_t* chunk, uint32_t size,
                                       const RecordLayout& layout, uint32_t version,
                                       Strided records, uint32_t count, Scratch scratch,
                                       LayerSet wanted = LayerSet::all()) noexcept {
  copy_bytes<Team>(records.first, chunk, layout.size);
  if constexpr (Layered) {
    LayerReader<Team> reader(chunk, layout, count, scratch, wanted);
    reader.read_positions(records, records + Labels::kOffset);
    for_each_later_layer(
        layout,
        [&](auto field, uint32_t layer, uint32_t offset) {
          reader.template read_field<decltype(field)>(layer, records + offset);
        },
        [&](auto item, uint32_t layer, uint32_t offset) {
          reader.template read_item<decltype(item)>(layer, records + offset, version);
        });
    return reader.status();
  } else {
    const auto rest = static_cast<uint32_t>(size - layout.size);
    Reader<Team> in(chunk + layout.size, rest);
    OneStream::code(in, scratch.slots, layout, records, count);
    return status_of(in, rest, 0);
  }
}

/// Writes streams back to back, after a head of at least one byte.
template <class Team>
class StreamPacker {
 public:
  PINPOLY_INLINE StreamPacker(uint8_t* bytes, uint32_t head, uint32_t capacity) noexcept
      : bytes_(bytes), size_(head), capacity_(capacity) {}

  /// The total size with the head, or zero if the streams did not fit.
  PINPOLY_INLINE uint32_t size() const noexcept { return size_; }

  /// Returns the stream's size, or zero if `encode` returns false to omit the stream.
  template <class Encode>
  PINPOLY_INLINE uint32_t add(Encode encode) noexcept {
    if (size_ == 0 || size_ + Writer<Team>::kSlack > capacity_) return size_ = 0;
    Writer<Team> out(bytes_ + size_, capacity_ - size_);
    const bool needed = encode(out);
    const uint32_t written = out.finish();
    if (!out.in_bounds()) return size_ = 0;
    size_ += needed ? written : 0;
    return needed ? written : 0;
  }

 private:
  uint8_t* bytes_;
  uint32_t size_;
  uint32_t capacity_;
};

/// Fills each PointInfo from the records, for encoding. `band` is left to PositionLayer.
template <class Team>
PINPOLY_INLINE void fill_infos(Strided records, const RecordLayout& layout, PointInfo* infos,
                               uint32_t count) noexcept {
  const Strided labels = records + Labels::kOffset;
  const Strided times = records + layout.format.time;
  for (uint32_t i = Team::lane(); i < count; i += Team::kLanes) {
    const auto own = read<Labels>(labels.at(i));
    // Each search ends at the channel's previous point, so a point is visited at most 4 times.
    uint32_t after = i;
    while (after > 0 && read<Labels>(labels.at(after - 1)).channel() != own.channel()) --after;
    const uint32_t before = (after > 0 ? after : (i > 0 ? i : 1)) - 1;
    const uint64_t time = times.get<8>(i);
    // Encoders compare times as doubles, so NaN always counts as changed.
    const bool new_time =
        time != times.get<8>(before) || (i > 0 && time << 1 > uint64_t{0x7FF} << 53);
    const auto changed = [&](uint32_t offset, uint8_t bit) {
      return (records + offset).get<2>(i) != (records + offset).get<2>(before) ? bit : 0;
    };
    infos[i] = {own.returns, own.channel(),
                static_cast<uint8_t>(changed(kAngleOffset, PointInfo::kNewAngle) |
                                     changed(kSourceOffset, PointInfo::kNewSource) |
                                     (new_time ? PointInfo::kNewTime : 0))};
  }
  Team::sync();
}

/// Writes a chunk of `Scheme::usual(layout)`. Returns its size, or zero if that exceeds `capacity`,
/// which must be at least the size of the chunk's head. A layer that is not `wanted` stays empty.
/// The heights can be written only with the positions.
template <class Team, bool Layered>
PINPOLY_INLINE uint32_t write_chunk(const RecordLayout& layout, Strided records, uint32_t count,
                                    Scratch scratch, uint8_t* chunk, uint32_t capacity,
                                    LayerSet wanted = LayerSet::all()) noexcept {
  using Out = Writer<Team>;
  const Slots slots = scratch.slots;
  copy_bytes<Team>(chunk, records.first, layout.size);
  StreamPacker<Team> streams(chunk, Layered ? layout.layered_head_size() : layout.size, capacity);
  if constexpr (Layered) {
    PointInfo* infos = scratch.infos;
    fill_infos<Team>(records, layout, infos, count);
    write(chunk + layout.size, count);
    const auto write_layer = [&](uint32_t layer, auto encode) {
      write(chunk + layout.layer_size_offset(layer), wanted.has(layer) ? streams.add(encode) : 0);
    };
    write_layer(0, [&](Out& out) {
      PositionLayer::code(out, slots, records, infos, count);
      return true;
    });
    for_each_later_layer(
        layout,
        [&](auto field, uint32_t layer, uint32_t offset) {
          using Field = decltype(field);
          write_layer(layer, [&](Out& out) {
            return code_layer<Field>(out, slots, records + offset, infos, count) ||
                   std::is_same_v<Field, HeightField>;
          });
        },
        [&](auto item, uint32_t layer, uint32_t offset) {
          write_layer(layer, [&](Out& out) {
            return code_item_layer<decltype(item)>(out, slots, records + offset, infos, count, 3);
          });
        });
  } else {
    streams.add([&](Out& out) {
      OneStream::code(out, slots, layout, records, count);
      return true;
    });
  }
  Team::sync();
  return streams.size();
}

}  // namespace pinpoly::laz
