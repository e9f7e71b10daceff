#include <algorithm>

#include "io/laz/own_codec.hpp"
#include "io/laz/workspace.hpp"

namespace pinpoly::laz {
namespace {

using Out = Writer<CpuThread>;

/// Calls `write` with ever larger buffers until it returns a size other than zero.
template <class Write>
void fill(Bytes& out, size_t likely_size, Write write) {
  out.clear();
  for (size_t capacity = likely_size + 2 * Out::kSlack; out.empty(); capacity *= 2) {
    out.resize(capacity);
    out.resize(write(out.data(), static_cast<uint32_t>(capacity)));
  }
}

template <class Encode>
Bytes encode_one_layer(std::span<const Labels> labels, Encode encode) {
  if (labels.empty()) return {};
  const auto count = static_cast<uint32_t>(labels.size());
  const Scratch scratch = thread_scratch(kLayerSlots, count);
  for (size_t i = 0; i < count; ++i) scratch.infos[i] = {labels[i].returns, labels[i].channel()};
  Bytes layer;
  fill(layer, count, [&](uint8_t* bytes, uint32_t capacity) {
    bytes[0] = 0;
    StreamPacker<CpuThread> streams(bytes, 1, capacity);
    streams.add([&](Out& out) { return encode(out, scratch.slots, scratch.infos, count); });
    return streams.size();
  });
  layer.erase(layer.begin());
  return layer;
}

}  // namespace

void encode_chunk(const RecordLayout& layout, ByteView records, Bytes& out) {
  if (layout.format.wave != 0) return encode_with_laszip(layout, records, out);
  const auto count = static_cast<uint32_t>(records.size() / layout.size);
  const Scratch scratch = thread_scratch(slots_for(layout), count);
  const auto write =
      layout.format.extended() ? write_chunk<CpuThread, true> : write_chunk<CpuThread, false>;
  fill(out, records.size() + layout.layered_head_size(), [&](uint8_t* bytes, uint32_t capacity) {
    return write(layout, strided(records.data(), layout.size), count, scratch, bytes, capacity);
  });
}

Bytes encode_class_layer(std::span<const Labels> labels) {
  return encode_one_layer(
      labels, [&](Out& writer, Slots slots, const PointInfo* infos, uint32_t count) {
        return code_layer<ClassField>(writer, slots, strided(labels.data()) + 2, infos, count);
      });
}

Bytes encode_flag_layer(std::span<const Labels> labels) {
  return encode_one_layer(
      labels, [&](Out& writer, Slots slots, const PointInfo* infos, uint32_t count) {
        return code_layer<FlagField>(writer, slots, strided(labels.data()) + 1, infos, count);
      });
}

Bytes encode_byte_layer(std::span<const Labels> labels, ByteView values, uint16_t version) {
  if (std::ranges::adjacent_find(values, std::not_equal_to{}) == values.end()) return {};
  return encode_one_layer(labels, [&](Out& writer, Slots slots, const PointInfo* infos,
                                      uint32_t count) {
    return code_item_layer<ExtraByte>(writer, slots, strided(values.data()), infos, count, version);
  });
}

}  // namespace pinpoly::laz
