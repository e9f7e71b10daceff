#include <algorithm>

#include "io/laz/damage.hpp"
#include "io/laz/layers.hpp"
#include "io/laz/own_codec.hpp"
#include "io/laz/workspace.hpp"

namespace pinpoly::laz {

namespace {

void keep_infos(Scratch scratch, uint32_t count, Bytes* infos) {
  if (infos == nullptr) return;
  infos->resize(count * sizeof(PointInfo));
  std::memcpy(infos->data(), scratch.infos, infos->size());
}

}  // namespace

void require_ok(DecodeStatus status) {
  if (status == DecodeStatus::invalid) throw Damage("it holds bytes that no encoder writes");
  if (status == DecodeStatus::too_short)
    throw Damage(
        "its bytes do not decode to all its points, so it is corrupt or the point count is wrong");
  if (status == DecodeStatus::too_long)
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
                    std::span<uint8_t> records, LayerSet layers, Bytes* infos) {
  const auto count = static_cast<uint32_t>(records.size() / layout.size);
  if (chunk.size() < layout.size) require_ok(DecodeStatus::too_short);
  if (layout.format.extended()) LayeredChunk::parse(chunk, layout);
  const auto read =
      layout.format.extended() ? read_chunk<CpuThread, true> : read_chunk<CpuThread, false>;
  const Scratch scratch = thread_scratch(slots_for(layout), count);
  require_ok(read(chunk.data(), static_cast<uint32_t>(chunk.size()), layout, scheme.layer_version(),
                  strided(records.data(), layout.size), count, scratch, layers));
  keep_infos(scratch, count, infos);
}

void decode_layers(ByteView chunk, const RecordLayout& layout, Fields fields,
                   std::span<IntPoint> points, Labels* labels, int32_t* heights, Bytes* infos) {
  const uint8_t* first = LayeredChunk::parse(chunk, layout).first_record.data();
  const auto count = static_cast<uint32_t>(points.size());
  const Scratch scratch = thread_scratch(kLayerSlots, count);
  LayerReader<CpuThread> reader(first, layout, count, scratch, fields.layers);
  points[0] = load<IntPoint>(first);
  heights[0] = load<int32_t>(first + sizeof(IntPoint));
  labels[0] = load<Labels>(first + Labels::kOffset);
  reader.read_positions(strided(points.data()), strided(labels));
  reader.read_field<HeightField>(kHeightLayer, strided(heights));
  reader.read_field<ClassField>(kClassLayer, strided(labels) + 2);
  reader.read_field<FlagField>(kFlagLayer, strided(labels) + 1);
  require_ok(reader.status());
  keep_infos(scratch, count, infos);
}

}  // namespace pinpoly::laz
