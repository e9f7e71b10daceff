#include <algorithm>

#include "io/laz/coder/patch.hpp"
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

/// Only the heights and the intensities depend on more of the position layer than the labels hold.
Scratch scratch_for_patch(const RecordLayout& layout, const EditedChunk& chunk) {
  const Scratch scratch = thread_scratch(kLayerSlots, chunk.count);
  if (!chunk.changed.has(kHeightLayer) && !chunk.changed.has(kIntensityLayer)) {
    const Strided labels = chunk.field_at(Labels::kOffset);
    for (uint32_t i = 0; i < chunk.count; ++i) {
      const auto own = load<Labels>(labels.at(i));
      scratch.infos[i] = {own.returns, own.channel()};
    }
  } else if (!chunk.infos.empty()) {
    std::memcpy(scratch.infos, chunk.infos.data(), chunk.infos.size());
  } else {
    // The position layer leaves its infos in the thread's scratch.
    Buffer<IntPoint> points(chunk.count);
    Buffer<Labels> labels(chunk.count);
    int32_t first_height = 0;
    decode_layers(chunk.stored, layout, {{}, false}, points, labels.data(), &first_height);
  }
  return scratch;
}

}  // namespace

void encode_chunk(const RecordLayout& layout, ByteView records, Bytes& out) {
  if (layout.format.wave != 0) return encode_with_laszip(layout, records, out);
  const auto count = static_cast<uint32_t>(records.size() / layout.size);
  const Scratch scratch = thread_scratch(slots_for(layout), count);
  const auto write =
      layout.format.extended() ? write_chunk<CpuThread, true> : write_chunk<CpuThread, false>;
  fill(out, records.size() + layout.layered_head_size(), [&](uint8_t* bytes, uint32_t capacity) {
    return write(layout, strided(records.data(), layout.size), count, scratch, bytes, capacity,
                 LayerSet::all());
  });
}

void encode_patch(const RecordLayout& layout, const EditedChunk& chunk, Bytes& patch) {
  const Scratch scratch = scratch_for_patch(layout, chunk);
  fill(patch, patch_head_size(layout, chunk.added) + size_t{chunk.count} * (2 + chunk.added),
       [&](uint8_t* bytes, uint32_t capacity) {
         return write_patch<CpuThread>(layout, chunk.version, chunk.changed, chunk.added,
                                       chunk.field_at, chunk.count, scratch, bytes, capacity);
       });
}

}  // namespace pinpoly::laz
