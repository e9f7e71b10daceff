#include "io/laz/layers.hpp"

#include "io/laz/damage.hpp"

namespace pinpoly::laz {
namespace {

size_t layer_count(const RecordLayout& layout) {
  constexpr size_t kInEveryFormat = 9;
  const PointFormat format = layout.format;
  return kInEveryFormat + (format.colour != 0 ? 1 : 0) + (format.infrared != 0 ? 1 : 0) +
         (format.wave != 0 ? 1 : 0) + layout.extra_bytes();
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

}  // namespace pinpoly::laz
