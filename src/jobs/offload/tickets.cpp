#include "jobs/offload/tickets.hpp"

#include <algorithm>

#include "io/file/remote.hpp"
#include "io/las/las_sink.hpp"
#include "io/laz/layers.hpp"

namespace pinpoly::offload {
namespace {

using gpu_laz::DeviceWork;
using gpu_laz::Number;

/// Extra bytes beyond this would give one warp too much to do while all others wait.
constexpr size_t kLongestRecord = 1024;

Number number_of(const las::Dimension& dimension) {
  const auto type = static_cast<int>(dimension.stored);
  const Number::Kind integer = type % 2 == 0 ? Number::Kind::natural : Number::Kind::whole;
  return {.kind = dimension.stored >= las::Stored::f32 ? Number::Kind::real : integer,
          .bits = static_cast<uint8_t>(dimension.bits * las::size_of(dimension.stored)),
          .shift = static_cast<uint8_t>(dimension.shift),
          .scaled = dimension.scaling.has_value(),
          .offset = static_cast<uint32_t>(dimension.offset),
          .scaling = dimension.scaling.value_or(AxisScale{}),
          .no_data = dimension.no_data.value_or(std::numeric_limits<double>::quiet_NaN())};
}

gpu_laz::Choice choice_of(const PointFilter& filter, const PointChoice& plan,
                          const las::LasSource& source) {
  const auto number = [&](std::optional<size_t> field) {
    return field ? number_of(source.dimensions()[*field]) : Number{};
  };
  const PointFilter::Fields& fields = filter.fields();
  gpu_laz::Choice choice{
      .withheld = number(fields.withheld),
      .classification = number(fields.classification),
      .return_number = number(fields.return_number),
      .returns = number(fields.returns),
      .wanted = static_cast<gpu_laz::Choice::Returns>(plan.returns.value_or(Returns::first)),
      .height = number(fields.height),
      .heights = {plan.z_min.value_or(-Box::kFar), plan.z_max.value_or(Box::kFar)}};
  for (uint32_t i = 0; i < filter.classes().size(); ++i) {
    if (filter.classes()[i]) choice.classes.put(i);
  }
  return choice;
}

bool is_needed(size_t layer, laz::Fields fields) {
  using Parts = laz::LayeredChunk;
  return layer == Parts::kPositionLayer || fields.others ||
         (layer == Parts::kHeightLayer && fields.height) ||
         (layer == Parts::kClassLayer && fields.classification) ||
         (layer == Parts::kFlagLayer && fields.flags);
}

/// Returns false if the device cannot make this sink's records.
bool describe_edits(const las::LasSink& sink, gpu_laz::Task& task, gpu_laz::JobParams& job) {
  const las::RecordEditor& editor = sink.editor();
  const las::ExtraBytesPlan& extra = editor.extra();
  const bool layered = task.layout.format.extended();
  if (!sink.can_adopt() || editor.output().size > kLongestRecord) return false;
  // Layers are spliced by the host, so there the new bytes may lie anywhere.
  task.added_at = layered ? task.layout.size : editor.output().size - extra.added;
  task.stride = std::max<uint32_t>(task.stride, task.added_at + extra.added);
  task.may_copy = sink.may_copy_chunks() && editor.in_place();
  job.classes = editor.classes().empty() ? nullptr : editor.classes().data();
  job.extra_bytes = extra.added == 0 ? nullptr : extra.values_for(kNoPolygon);
  job.added = extra.added;
  return true;
}

}  // namespace

std::optional<DeviceWork> aim_of(const Plan& plan) {
  if (plan.nearest || !plan.choice.terrain.empty()) return std::nullopt;
  if (plan.verb == Verb::classify) return DeviceWork::edit;
  if (plan.verb == Verb::clip) return DeviceWork::keep;
  if (plan.verb == Verb::stats && plan.stats.values.size() <= gpu_laz::kMostValues)
    return DeviceWork::total;
  return std::nullopt;
}

bool suits(const Unit& unit, const Context& context, bool merging) {
  const Plan& plan = context.plan;
  const auto* source = dynamic_cast<const las::LasSource*>(&unit.source());
  const auto device_work = aim_of(plan);
  // A chunk is read in parts, and some twice, which a store would make slow.
  if (source == nullptr || !device_work || source->info().codec != LazCodec::own ||
      is_remote(source->info().name) || source->file().layout.size > kLongestRecord)
    return false;
  if (device_work == DeviceWork::total) {
    if (plan.stats.by.empty()) return true;
    const las::Dimension& by = source->dimensions()[unit.fields.back()];
    return by.stored == las::Stored::u8 && !by.scaling && !by.no_data;
  }
  const OutputChoice& output = unit.conversion->output();
  const int format = source->file().layout.format.number;
  return output.is_lidar() && output.format != Format::las &&
         plan.point_format.value_or(format) == format &&
         (device_work == DeviceWork::keep || !merging);
}

Consignment Consignment::of(std::shared_ptr<Unit> unit, size_t number, const Matcher& matcher,
                            const Plan& plan, gpu_laz::JobParams& job) {
  Consignment all{std::move(unit), number};
  const Unit& own = *all.unit;
  if (!own.suits_device || own.alignment->looks_at_points()) return all;
  const auto& source = static_cast<const las::LasSource&>(own.source());
  const las::LasFile& file = source.file();
  gpu_laz::Task& task = all.task;
  task.layout = file.layout;
  task.version = file.scheme ? file.scheme->layer_version() : 0;
  task.stride = file.layout.size;
  task.reader = matcher.index().integer_reader(file.header.scaling());
  task.choice = choice_of(*own.filter, plan.choice, source);
  for (size_t i = 0; i < own.fields.size(); ++i)
    (i < job.recipe.values ? task.values[i] : task.category) =
        number_of(source.dimensions()[own.fields[i]]);
  if (job.device_work == DeviceWork::keep) {
    task.shift = source.shift();
    task.may_copy = source.usual_coding() && task.shift == decltype(task.shift){};
    all.by_node = own.conversion->output().format == Format::copc;
  }
  if (job.device_work != DeviceWork::edit ||
      describe_edits(static_cast<const las::LasSink&>(*own.sink), task, job))
    all.source = &source;
  return all;
}

void Ticket::measure() noexcept {
  if (kind != Kind::unread) return;
  kind = Kind::declined;
  try {
    const las::LasSource& source = *input->source;
    const laz::RecordLayout& layout = source.file().layout;
    const laz::ChunkEntry& entry = source.file().chunks[chunk];
    if (source.skipped(chunk)) kind = Kind::skipped;
    if (kind == Kind::skipped || input->unit->abandoned || entry.bytes < layout.size) return;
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

bool Ticket::load(uint8_t* staging) const noexcept {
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

}  // namespace pinpoly::offload
