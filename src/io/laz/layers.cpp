#include "io/laz/layers.hpp"

#include "io/laz/damage.hpp"

namespace pinpoly::laz {

std::pair<uint64_t, uint32_t> LayeredChunk::measure(ByteView head,
                                                    const RecordLayout& layout) noexcept {
  uint64_t size = layout.layered_head_size();
  for (size_t layer = 0; layer < layout.layers(); ++layer)
    size += load<uint32_t>(&head[layout.layer_size_offset(layer)]);
  return {size, load<uint32_t>(&head[layout.size])};
}

LayeredChunk LayeredChunk::parse(ByteView bytes, const RecordLayout& layout) {
  const size_t head = layout.layered_head_size();
  if (bytes.size() < head || measure(bytes, layout).first != bytes.size()) {
    throw Damage("its layers' sizes do not add up to its own");
  }
  LayeredChunk chunk{bytes.first(layout.size), load<uint32_t>(&bytes[layout.size])};
  ByteView rest = bytes.subspan(head);
  for (size_t layer = 0; layer < layout.layers(); ++layer) {
    chunk.layers.push_back(rest.first(load<uint32_t>(&bytes[layout.layer_size_offset(layer)])));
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
