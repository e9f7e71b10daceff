#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>

#include "io/convert/convert.hpp"
#include "io/las/extra_bytes.hpp"
#include "support/text.hpp"

namespace pinpoly::convert {
namespace {

/// Where a column's value lies in a record.
struct Dimension {
  std::string name;
  std::shared_ptr<arrow::DataType> stored;
  size_t offset;
  /// For a part of a byte.
  int shift = 0;
  int bits = 8;
  std::optional<AxisScale> scaling;
};

void add_flags(laz::PointFormat format, std::vector<Dimension>& all) {
  size_t offset = 14;
  int shift = 0;
  const auto next = [&](const char* name, int bits) {
    all.push_back({name, arrow::uint8(), offset, shift, bits});
    offset += (shift + bits) / 8;
    shift = (shift + bits) % 8;
  };
  const auto flags = [&](std::initializer_list<const char*> names) {
    for (const char* name : names) next(name, 1);
  };
  next("return_number", format.extended() ? 4 : 3);
  next("number_of_returns", format.extended() ? 4 : 3);
  if (format.extended()) {
    flags({"synthetic", "key_point", "withheld", "overlap"});
    next("scanner_channel", 2);
  }
  flags({"scan_direction_flag", "edge_of_flight_line"});
  next("classification", format.extended() ? 8 : 5);
  if (!format.extended()) flags({"synthetic", "key_point", "withheld"});
}

/// The names are laspy's.
std::vector<Dimension> dimensions_of(const las::LasFile& file) {
  const laz::PointFormat format = file.layout.format;
  std::vector<Dimension> all;
  const auto run = [&](size_t offset, const std::shared_ptr<arrow::DataType>& type,
                       std::initializer_list<const char*> names) {
    for (const char* name : names)
      all.push_back({name, type, std::exchange(offset, offset + type->byte_width())});
  };
  run(0, arrow::int32(), {"x", "y", "z"});
  for (size_t axis = 0; axis < 3; ++axis) {
    all[axis].scaling = {file.header.get(las::field::kScale, axis),
                         file.header.get(las::field::kOffset, axis)};
  }
  run(12, arrow::uint16(), {"intensity"});
  add_flags(format, all);
  if (!format.extended()) run(16, arrow::int8(), {"scan_angle_rank"});
  run(17, arrow::uint8(), {"user_data"});
  if (format.extended()) run(18, arrow::int16(), {"scan_angle"});
  run(format.extended() ? 20 : 18, arrow::uint16(), {"point_source_id"});
  if (format.time != 0) run(format.time, arrow::float64(), {"gps_time"});
  if (format.colour != 0) run(format.colour, arrow::uint16(), {"red", "green", "blue"});
  if (format.infrared != 0) run(format.infrared, arrow::uint16(), {"nir"});
  if (format.wave != 0) {
    run(format.wave, arrow::uint8(), {"wavepacket_index"});
    run(format.wave + 1, arrow::uint64(), {"wavepacket_offset"});
    run(format.wave + 9, arrow::uint32(), {"wavepacket_size"});
    run(format.wave + 13, arrow::float32(), {"return_point_wave_location", "x_t", "y_t", "z_t"});
  }

  const std::array types{arrow::uint8(),   arrow::int8(),   arrow::uint16(), arrow::int16(),
                         arrow::uint32(),  arrow::int32(),  arrow::uint64(), arrow::int64(),
                         arrow::float32(), arrow::float64()};
  size_t offset = format.size;
  for (const las::ExtraField& field : las::read_extra_fields(file)) {
    const size_t elements = field.size / field.element_size();
    for (size_t i = 0; i < elements; ++i, offset += field.element_size()) {
      std::string name = elements == 1 ? field.name() : fmt::format("{}_{}", field.name(), i + 1);
      while (std::ranges::any_of(
          all, [&](const Dimension& d) { return lower_case(d.name) == lower_case(name); }))
        name += '_';
      all.push_back({.name = name,
                     .stored = types[field.element_type() - 1],
                     .offset = offset,
                     .scaling = field.scaling(i)});
    }
  }
  return all;
}

class LidarTable final : public table::Table {
 public:
  explicit LidarTable(const las::LasSource& source)
      : record_size_(source.file().layout.size), dimensions_(dimensions_of(source.file())) {
    arrow::FieldVector fields;
    for (const Dimension& d : dimensions_)
      fields.push_back(arrow::field(d.name, d.scaling ? arrow::float64() : d.stored, false));
    description_ = {.name = source.info().name,
                    .schema = arrow::schema(fields),
                    .reading = {.x = 0, .y = 1},
                    .crs = source.info().crs,
                    .z = 2};
  }

  const table::Description& description() const noexcept override { return description_; }

  table::Batch batch(Chunk& chunk) const override {
    arrow::ArrayVector columns;
    for (const Dimension& dimension : dimensions_)
      columns.push_back(column(dimension, static_cast<las::Records&>(chunk)));
    return arrow::RecordBatch::Make(description_.schema, static_cast<int64_t>(chunk.points),
                                    columns);
  }

 private:
  table::Array column(const Dimension& dimension, const las::Records& chunk) const {
    const table::Task task = table::reading(description_.name);
    const auto count = static_cast<int64_t>(chunk.points);
    const int size = dimension.stored->byte_width();
    const std::shared_ptr<arrow::Buffer> values = task(arrow::AllocateBuffer(count * size));
    uint8_t* out = values->mutable_data();
    for (int64_t i = 0; i < count; ++i, out += size) {
      std::memcpy(out, &chunk.records[i * record_size_ + dimension.offset], size);
      *out = (*out >> dimension.shift) & ((1 << dimension.bits) - 1);
    }
    table::Array stored =
        arrow::MakeArray(arrow::ArrayData::Make(dimension.stored, count, {nullptr, values}, 0));
    if (!dimension.scaling) return stored;
    const auto plain = task(
        arrow::compute::Cast(*stored, arrow::float64(), arrow::compute::CastOptions::Unsafe()));
    for (double& value : std::span(plain->data()->GetMutableValues<double>(1), count)) {
      value = value * dimension.scaling->scale + dimension.scaling->offset;
    }
    return plain;
  }

  size_t record_size_;
  std::vector<Dimension> dimensions_;
  table::Description description_;
};

}  // namespace

std::unique_ptr<table::Table> lidar_as_table(const las::LasSource& source, Warnings& warnings) {
  std::vector<std::string> lost;
  for (const las::Vlr& vlr : source.file().vlrs) {
    const std::string user = vlr.user();
    // These say how the points are stored or where they lie, which the table says in its own way.
    const bool carried = user == "LASF_Projection" || user == "liblas" || user == "copc" ||
                         vlr.is(las::kind::kLaszip) || vlr.is(las::kind::kExtraBytes);
    if (!carried) lost.push_back(fmt::format("{}/{}", user, vlr.id()));
  }
  if (!lost.empty())
    warnings.add("{}: a table has no place for VLRs, so these are left out: {}", source.info().name,
                 listed(lost, 5));
  return std::make_unique<LidarTable>(source);
}

}  // namespace pinpoly::convert
