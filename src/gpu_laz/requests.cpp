#include "gpu_laz/requests.hpp"

#include <algorithm>

#include "io/file/remote.hpp"
#include "io/las/las_sink.hpp"
#include "io/laz/layers.hpp"

namespace pinpoly::gpu_laz {
namespace {

/// A longer record would keep one warp busy while all others wait for it.
constexpr size_t kLongestRecord = 1024;

bool is_needed(size_t layer, laz::Fields fields) {
  using Parts = laz::LayeredChunk;
  return layer == Parts::kPositionLayer || fields.others ||
         (layer == Parts::kHeightLayer && fields.height) ||
         (layer == Parts::kClassLayer && fields.classification) ||
         (layer == Parts::kFlagLayer && fields.flags);
}

}  // namespace

bool can_decode(const PointSource& source) {
  const auto* lidar = dynamic_cast<const las::LasSource*>(&source);
  // A chunk is read in parts, and some parts twice, which would be slow from an object store.
  return lidar != nullptr && source.info().codec == LazCodec::own &&
         !is_remote(source.info().name) && lidar->file().layout.size <= kLongestRecord;
}

FileParams::FileParams(size_t own_number, const Wanted& wanted) : number(own_number) {
  if (!can_decode(*wanted.source)) return;
  source = std::static_pointer_cast<const las::LasSource>(wanted.source);
  const las::LasFile& file = source->file();
  task = {.layout = file.layout,
          .version = file.scheme ? file.scheme->layer_version() : 0U,
          .stride = static_cast<uint32_t>(file.layout.size),
          .columns = source->columns(),
          .locates = wanted.index != nullptr,
          .filter = wanted.filter->rule};
  if (wanted.index == nullptr) return;
  task.reader = wanted.index->integer_reader(file.header.scaling());
  for (size_t i = 0; i < task.operands.size(); ++i) {
    if (const auto field = wanted.filter->fields[i])
      task.operands[i] = source->dimensions()[*field];
  }
  const auto* sink = dynamic_cast<const las::RecodingSink*>(wanted.writer);
  writer = sink != nullptr && sink->can_adopt() ? sink : nullptr;
  if (wanted.device_work == DeviceWork::keep && writer != nullptr) {
    task.device_work = DeviceWork::keep;
    task.shift = source->shift();
    task.may_copy = source->usual_coding() && task.shift == decltype(task.shift){};
    keeps_nodes = writer->keeps_nodes();
  } else if ((wanted.device_work == DeviceWork::edit && describe_edits()) ||
             (wanted.device_work == DeviceWork::total && describe_totals(wanted))) {
    task.device_work = wanted.device_work;
  }
}

/// Returns false if a GPU cannot make the writer's records.
bool FileParams::describe_edits() {
  const auto* sink = dynamic_cast<const las::LasSink*>(writer);
  if (sink == nullptr || sink->editor().output().size > kLongestRecord) return false;
  editor = &sink->editor();
  const size_t added = editor->extra().added;
  // The host splices the layers of a layered format, so there the new bytes may lie anywhere.
  task.added_at = task.layout.format.extended() ? task.layout.size : editor->output().size - added;
  task.stride = std::max<uint32_t>(task.stride, task.added_at + added);
  task.may_copy = sink->may_copy_chunks() && editor->in_place();
  return true;
}

/// Returns false if there are too many values, or the categories are no plain bytes.
bool FileParams::describe_totals(const Wanted& wanted) {
  const stats::Aggregation aggregation = wanted.aggregation;
  if (aggregation.values > kMostValues) return false;
  const auto column = [&](size_t i) { return source->dimensions()[wanted.fields[i].value()]; };
  for (uint32_t i = 0; i < aggregation.values; ++i)
    task.values[i] = column(aggregation.value_column(i));
  if (aggregation.categories) task.category = column(aggregation.category_column());
  const las::StoredNumber& by = task.category;
  return by.stored == las::Stored::u8 && !by.scaling && !by.no_data;
}

std::unique_ptr<GpuChunkResult> FileParams::next_result() {
  if (results.empty()) return nullptr;
  auto result = std::move(results.front());
  results.pop_front();
  return result;
}

void FileParams::unpack(const GpuChunkResult& result, Chunk& chunk, Slot slot,
                        bool for_writer) const {
  auto& records = static_cast<las::Records&>(chunk);
  const Bytes& bytes = result.recoded.bytes;
  if (task.locates) std::memcpy(slot.ids, bytes.data(), chunk.points * sizeof(int32_t));
  source->unpack(records, &bytes[bytes.size() - chunk.points * task.columns.bytes],
                 static_cast<IntPoint*>(slot.points));
  if (for_writer) records.read_stored(records.stored);
}

void FileParams::adopt(GpuChunkResult& result, Chunk& chunk) const {
  writer->adopt(static_cast<las::Records&>(chunk), std::move(result.recoded));
}

void ChunkRequest::measure() noexcept {
  if (kind != Kind::unread) return;
  kind = Kind::declined;
  try {
    const las::LasSource& source = *input->source;
    const laz::RecordLayout& layout = source.file().layout;
    const laz::ChunkEntry& entry = source.file().chunks[chunk];
    if (source.skipped(chunk)) kind = Kind::skipped;
    if (kind == Kind::skipped || input->abandoned || entry.bytes < layout.size) return;
    bytes = entry.bytes;
    if (layout.format.extended()) {
      head = source.file().input->read(entry.offset, layout.layered_head_size());
      const auto [size, count] = laz::LayeredChunk::measure(head, layout);
      if (size != entry.bytes || count != entry.points) return;
      for (size_t layer = 0; layer < layout.layers(); ++layer) {
        if (!is_needed(layer, source.decoded_fields()))
          bytes -= pinpoly::load<uint32_t>(&head[layout.layer_size_offset(layer)]);
      }
    }
    kind = Kind::task;
  } catch (const std::exception&) {
    kind = Kind::declined;
  }
}

bool ChunkRequest::load(uint8_t* staging) const noexcept {
  const las::LasFile& file = input->source->file();
  uint64_t from = file.chunks[chunk].offset + head.size();
  uint8_t* to = std::ranges::copy(head, staging).out;
  size_t run = head.empty() ? bytes : 0;  // Neighbouring layers take one read.
  try {
    for (size_t layer = 0; !head.empty() && layer < file.layout.layers(); ++layer) {
      uint8_t* field = staging + file.layout.layer_size_offset(layer);
      const auto size = pinpoly::load<uint32_t>(field);
      if (is_needed(layer, input->source->decoded_fields())) {
        run += size;
        continue;
      }
      store(field, laz::kLeftOut);
      file.input->read(from, {to, run});
      from += run + size;
      to += std::exchange(run, 0);
    }
    file.input->read(from, {to, run});
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace pinpoly::gpu_laz
