#include <array>
#include <cmath>

#include "io/laz/coder/one_stream.hpp"
#include "io/laz/layers.hpp"
#include "io/laz/own_codec.hpp"
#include "io/laz/workspace.hpp"

namespace pinpoly::laz {
namespace {

using Out = Writer<Solo>;

/// Appends a stream, unless `encode` says that it may be left out. `out` must not be empty.
template <class Encode>
void write_stream(Bytes& out, size_t likely_size, Encode encode) {
  const size_t start = out.size();
  for (size_t room = likely_size + 2 * Out::kSlack;; room *= 2) {
    out.resize(start + room);
    Out writer(&out[start], static_cast<uint32_t>(room));
    const bool needed = encode(writer);
    const uint32_t size = writer.finish();
    if (writer.sound()) return out.resize(start + (needed ? size : 0));
  }
}

/// Tells of each point which fields differ from those of its channel's previous one.
void find_hints(Strided records, const RecordLayout& layout, Hint* hints, uint32_t count) {
  std::array<uint32_t, kChannels> previous{};
  uint32_t started = 0;
  for (uint32_t i = 0; i < count; ++i) {
    const auto labels = load<Labels>(records.first + size_t{i} * records.stride + Labels::kOffset);
    const uint8_t channel = labels.channel();
    const uint32_t before =
        ((started >> channel) & 1) != 0 ? previous[channel] : std::max(i, 1U) - 1;
    started |= 1U << channel;
    previous[channel] = i;
    const uint64_t time = (records + layout.format.time).get<8>(i);
    // Encoders compare times as numbers, so NaN is always news.
    const bool new_time = time != (records + layout.format.time).get<8>(before) ||
                          (i > 0 && std::isnan(std::bit_cast<double>(time)));
    const auto news = [&](uint32_t offset, uint8_t bit) {
      return (records + offset).get<2>(i) != (records + offset).get<2>(before) ? bit : 0;
    };
    hints[i] = {labels.returns, channel,
                static_cast<uint8_t>(news(kAngleOffset, Hint::kNewAngle) |
                                     news(kSourceOffset, Hint::kNewSource) |
                                     (new_time ? Hint::kNewTime : 0))};
  }
}

void encode_layered(const RecordLayout& layout, Strided records, uint32_t count, Bytes& out) {
  const Slots slots = thread_slots(kLayerSlots);
  Hint* hints = thread_hints(count);
  find_hints(records, layout, hints, count);
  append(out, count);
  out.resize(LayeredChunk::head_size(layout));
  const auto write_layer = [&](size_t layer, size_t bytes, auto encode) {
    const size_t start = out.size();
    write_stream(out, (bytes + 1) * count, encode);
    store(&out[layout.size + sizeof(uint32_t) * (1 + layer)],
          static_cast<uint32_t>(out.size() - start));
  };
  write_layer(LayeredChunk::kPositionLayer, 10, [&](Out& writer) {
    PositionLayer::code(writer, slots, records, hints, count);
    return true;
  });
  for_each_later_layer(
      layout,
      [&]<class Field>(size_t layer, uint32_t offset) {
        write_layer(layer, Field::kBytes, [&](Out& writer) {
          return code_layer<Field>(writer, slots, records + offset, hints, count) ||
                 layer == LayeredChunk::kHeightLayer;
        });
      },
      [&]<class Item>(size_t layer, uint32_t offset) {
        write_layer(layer, Item::kBytes, [&](Out& writer) {
          return code_item_layer<Item>(writer, slots, records + offset, hints, count, 3);
        });
      });
}

template <class Encode>
Bytes encode_one_layer(std::span<const Labels> labels, Encode encode) {
  if (labels.empty()) return {};
  Hint* hints = thread_hints(labels.size());
  for (size_t i = 0; i < labels.size(); ++i) hints[i] = {labels[i].returns, labels[i].channel()};
  Bytes bytes(1, 0);
  write_stream(bytes, labels.size(), [&](Out& writer) {
    return encode(writer, thread_slots(kLayerSlots), hints, static_cast<uint32_t>(labels.size()));
  });
  bytes.erase(bytes.begin());
  return bytes;
}

}  // namespace

void encode_chunk(const RecordLayout& layout, ByteView records, Bytes& out) {
  if (layout.format.wave != 0) return encode_with_laszip(layout, records, out);
  const auto count = static_cast<uint32_t>(records.size() / layout.size);
  const Strided all{strided(records.data()).first, static_cast<uint32_t>(layout.size)};
  out.assign(records.begin(), records.begin() + static_cast<ptrdiff_t>(layout.size));
  if (layout.format.extended()) return encode_layered(layout, all, count, out);
  write_stream(out, records.size(), [&](Out& writer) {
    OneStream::code(writer, thread_slots(OneStream::slots_for(layout.extra_bytes())), layout,
                    all.first, count);
    return true;
  });
}

Bytes encode_class_layer(std::span<const Labels> labels) {
  return encode_one_layer(labels, [&](Out& writer, Slots slots, const Hint* hints, uint32_t count) {
    return code_layer<ClassField>(writer, slots, strided(labels.data()) + 2, hints, count);
  });
}

Bytes encode_flag_layer(std::span<const Labels> labels) {
  return encode_one_layer(labels, [&](Out& writer, Slots slots, const Hint* hints, uint32_t count) {
    return code_layer<FlagField>(writer, slots, strided(labels.data()) + 1, hints, count);
  });
}

Bytes encode_byte_layer(std::span<const Labels> labels, ByteView values, uint16_t version) {
  if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end()) return {};
  return encode_one_layer(labels, [&](Out& writer, Slots slots, const Hint* hints, uint32_t count) {
    return code_item_layer<ExtraByte>(writer, slots, strided(values.data()), hints, count, version);
  });
}

}  // namespace pinpoly::laz
