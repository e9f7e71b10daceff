#include "io/laz/layers.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "io/laz/range_coder.hpp"

namespace pinpoly::laz {
namespace {

constexpr size_t kChannels = 4;

size_t layer_count(const RecordLayout& layout) {
  constexpr size_t kInEveryFormat = 9;
  const PointFormat format = layout.format;
  return kInEveryFormat + (format.colour != 0 ? 1 : 0) + (format.infrared != 0 ? 1 : 0) +
         (format.wave != 0 ? 1 : 0) + layout.extra_bytes();
}

/// Codes one symbol a point. Each scanner channel has its own 64 models, among which `context`
/// chooses by the channel's previous symbol. A channel's first point follows the point before it.
template <class Symbol, class Context>
Bytes encode_by_channel(std::span<const Labels> labels, uint32_t symbols, Symbol symbol_of,
                        Context context) {
  Bytes bytes;
  if (std::ranges::adjacent_find(labels, std::not_equal_to{}, symbol_of) == labels.end())
    return bytes;
  RangeEncoder out(bytes);
  std::array<std::array<std::unique_ptr<SymbolModel>, 64>, kChannels> models;
  std::array<std::optional<uint32_t>, kChannels> previous;
  uint32_t latest = symbol_of(labels.front());
  previous[labels.front().channel()] = latest;
  for (const Labels point : labels.subspan(1)) {
    auto& before = previous[point.channel()];
    auto& model = models[point.channel()][context(before.value_or(latest), point)];
    if (!model) model = std::make_unique<SymbolModel>(symbols);
    before = latest = symbol_of(point);
    out.put(*model, latest);
  }
  out.finish();
  return bytes;
}

}  // namespace

size_t LayeredChunk::head_size(const RecordLayout& layout) noexcept {
  return layout.size + sizeof(uint32_t) * (1 + layer_count(layout));
}

std::pair<uint64_t, uint32_t> LayeredChunk::measure(ByteView head,
                                                    const RecordLayout& layout) noexcept {
  const size_t end = head_size(layout);
  uint64_t size = end;
  for (size_t at = layout.size + 4; at < end; at += 4) size += load<uint32_t>(&head[at]);
  return {size, load<uint32_t>(&head[layout.size])};
}

LayeredChunk LayeredChunk::parse(ByteView bytes, const RecordLayout& layout) {
  const size_t head = head_size(layout);
  if (bytes.size() < head || measure(bytes, layout).first != bytes.size()) {
    throw Damage("its layers' sizes do not add up to its own");
  }
  LayeredChunk chunk{bytes.first(layout.size), load<uint32_t>(&bytes[layout.size])};
  ByteView rest = bytes.subspan(head);
  for (size_t at = layout.size + 4; at < head; at += 4) {
    chunk.layers.push_back(rest.first(load<uint32_t>(&bytes[at])));
    rest = rest.subspan(chunk.layers.back().size());
  }
  return chunk;
}

void LayeredChunk::write(Bytes& out) const {
  out.clear();
  append_bytes(out, first_record);
  append(out, points);
  for (const ByteView layer : layers) append(out, static_cast<uint32_t>(layer.size()));
  for (const ByteView layer : layers) append_bytes(out, layer);
}

Bytes encode_class_layer(std::span<const Labels> labels) {
  return encode_by_channel(
      labels, 256, [](Labels point) -> uint32_t { return point.classification; },
      [](uint32_t previous, Labels point) {
        const bool single_return = (point.returns & 15) == 1 && (point.returns >> 4) <= 1;
        return (previous & 31) * 2 + (single_return ? 1 : 0);
      });
}

Bytes encode_flag_layer(std::span<const Labels> labels) {
  return encode_by_channel(
      labels, 64,
      [](Labels point) -> uint32_t { return ((point.flags >> 2) & 0x30) | (point.flags & 15); },
      [](uint32_t previous, Labels /*point*/) { return previous; });
}

Bytes encode_byte_layer(std::span<const Labels> labels, ByteView values, uint16_t version) {
  Bytes bytes;
  if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end()) return bytes;
  RangeEncoder out(bytes);
  std::array<std::unique_ptr<SymbolModel>, kChannels> models;
  std::array<uint8_t, kChannels> previous{};
  size_t context = labels.front().channel();
  models[context] = std::make_unique<SymbolModel>(256);
  previous[context] = values.front();
  for (size_t i = 1; i < values.size(); ++i) {
    // Version 4 gives each channel a context. Version 3 uses a channel's context only for the
    // point at which the channel changes, and context 0 for all others. On returning to a
    // context, it also predicts from, and updates, the value of the one that it left.
    const uint8_t channel = labels[i].channel();
    const size_t left = context;
    context = version >= 4 || channel != labels[i - 1].channel() ? channel : 0;
    const bool fresh = !models[context];
    if (fresh) {
      models[context] = std::make_unique<SymbolModel>(256);
      previous[context] = previous[left];
    }
    uint8_t& prediction = previous[version >= 4 || fresh ? context : left];
    out.put(*models[context], static_cast<uint8_t>(values[i] - prediction));
    prediction = values[i];
  }
  out.finish();
  return bytes;
}

}  // namespace pinpoly::laz
