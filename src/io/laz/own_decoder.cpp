#include <algorithm>

#include "io/laz/coder/one_stream.hpp"
#include "io/laz/damage.hpp"
#include "io/laz/layers.hpp"
#include "io/laz/own_codec.hpp"
#include "io/laz/workspace.hpp"

namespace pinpoly::laz {
namespace {

using In = Reader<Solo>;

template <class Decode>
void read_stream(ByteView bytes, uint32_t spare, Decode decode) {
  In reader(bytes.data(), static_cast<uint32_t>(bytes.size()));
  decode(reader);
  require_sound(verdict_on(reader, static_cast<uint32_t>(bytes.size()), spare));
}

/// Each field's first value must be in place before its layer is read.
class LayerReader {
 public:
  LayerReader(ByteView chunk, const RecordLayout& layout, size_t count)
      : parts_(LayeredChunk::parse(chunk, layout)),
        count_(static_cast<uint32_t>(count)),
        slots_(thread_slots(kLayerSlots)),
        hints_(thread_hints(count)) {}

  ByteView first_record() const noexcept { return parts_.first_record; }

  /// Gives each label its returns and its channel.
  void read_positions(Strided positions, Strided labels) {
    const auto first = load<Labels>(labels.first);
    hints_[0] = {first.returns, first.channel()};
    const ByteView layer = parts_.layers[LayeredChunk::kPositionLayer];
    if (count_ > 1 || !layer.empty())
      read_stream(layer, kSpareInLayer,
                  [&](In& in) { PositionLayer::code(in, slots_, positions, hints_, count_); });
    for (uint32_t i = 1; i < count_; ++i)
      labels.found<In, 2>(i, hints_[i].returns | ((first.flags & 0xCF) | (hints_[i].channel << 4))
                                                     << 8);
  }

  template <class Field>
  void read(size_t layer, Strided values) {
    if (parts_.layers[layer].empty())
      return std::is_same_v<Field, FlagField> ? void() : repeat_first<Field::kBytes>(values);
    read_stream(parts_.layers[layer], kSpareInLayer,
                [&](In& in) { code_layer<Field>(in, slots_, values, hints_, count_); });
  }

  template <class Item>
  void read_item(size_t layer, Strided values, uint32_t version) {
    if (parts_.layers[layer].empty()) return repeat_first<Item::kBytes>(values);
    read_stream(parts_.layers[layer], kSpareInLayer, [&](In& in) {
      code_item_layer<Item>(in, slots_, values, hints_, count_, version);
    });
  }

 private:
  template <uint32_t Size>
  void repeat_first(Strided values) const noexcept {
    const uint64_t first = values.get<Size>(0);
    for (uint32_t i = 1; i < count_; ++i) values.found<In, Size>(i, first);
  }

  LayeredChunk parts_;
  uint32_t count_;
  Slots slots_;
  Hint* hints_;
};

}  // namespace

void require_sound(Verdict verdict) {
  if (verdict == Verdict::refused) throw Damage("it holds bytes that no encoder writes");
  if (verdict == Verdict::too_short)
    throw Damage(
        "its bytes do not decode to all its points, so it is corrupt or the point count is wrong");
  if (verdict == Verdict::too_long)
    throw Damage(
        "its points end before its bytes do, so it is corrupt or the point count is wrong");
}

bool own_codec_covers(const Scheme& scheme, const RecordLayout& layout) noexcept {
  if (layout.format.wave != 0) return false;
  if (layout.format.extended()) return scheme.layer_version() != 0;
  return scheme.compressor == Scheme::Compressor::chunked &&
         std::ranges::all_of(scheme.items, [](Scheme::Item item) { return item.version == 2; });
}

void decode_records(ByteView chunk, const Scheme& scheme, const RecordLayout& layout,
                    std::span<uint8_t> records) {
  const auto count = static_cast<uint32_t>(records.size() / layout.size);
  if (chunk.size() < layout.size) require_sound(Verdict::too_short);
  std::ranges::copy(chunk.first(layout.size), records.begin());
  if (!layout.format.extended()) {
    const Slots slots = thread_slots(OneStream::slots_for(layout.extra_bytes()));
    return read_stream(chunk.subspan(layout.size), 0,
                       [&](In& in) { OneStream::code(in, slots, layout, records.data(), count); });
  }
  LayerReader reader(chunk, layout, count);
  const Strided all{records.data(), static_cast<uint32_t>(layout.size)};
  reader.read_positions(all, all + Labels::kOffset);
  for_each_later_layer(
      layout,
      [&]<class Field>(size_t layer, uint32_t offset) { reader.read<Field>(layer, all + offset); },
      [&]<class Item>(size_t layer, uint32_t offset) {
        reader.read_item<Item>(layer, all + offset, scheme.layer_version());
      });
}

void decode_layers(ByteView chunk, const RecordLayout& layout, Fields fields,
                   std::span<IntPoint> points, Labels* labels, int32_t* heights) {
  LayerReader reader(chunk, layout, points.size());
  const uint8_t* first = reader.first_record().data();
  points[0] = load<IntPoint>(first);
  heights[0] = load<int32_t>(first + sizeof(IntPoint));
  labels[0] = load<Labels>(first + Labels::kOffset);
  reader.read_positions(strided(points.data()), strided(labels));
  if (fields.height) reader.read<HeightField>(LayeredChunk::kHeightLayer, strided(heights));
  if (fields.flags) reader.read<FlagField>(LayeredChunk::kFlagLayer, strided(labels) + 1);
  if (fields.classification)
    reader.read<ClassField>(LayeredChunk::kClassLayer, strided(labels) + 2);
}

}  // namespace pinpoly::laz
