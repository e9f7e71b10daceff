#include "io/laz/codec.hpp"

#include <laszip/laszip_api.h>

#include <algorithm>
#include <istream>
#include <new>
#include <sstream>
#include <utility>

#include "io/laz/damage.hpp"

namespace pinpoly::laz {
namespace {

/// Owns a LASzip reader or writer.
class Handle {
 public:
  Handle() {
    if (laszip_create(&handle_) != 0) throw std::bad_alloc();
    laszip_get_point_pointer(handle_, &point_);
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() {
    laszip_close_reader(handle_);  // Both fail harmlessly on a handle that is not open.
    laszip_close_writer(handle_);
    laszip_destroy(handle_);
  }

  laszip_POINTER get() const noexcept { return handle_; }
  laszip_point& point() const noexcept { return *point_; }
  void check(laszip_I32 status) const {
    if (status == 0) return;
    laszip_CHAR* text = nullptr;
    laszip_get_error(handle_, &text);
    throw Damage("LASzip reports: {}", text);
  }

 private:
  laszip_POINTER handle_ = nullptr;
  laszip_point* point_ = nullptr;
};

/// The smallest LAS header that makes LASzip decode chunks without a chunk table. It ends in a
/// table offset that points at itself, as an interrupted writer leaves it.
Bytes minimal_header(const Scheme& scheme, const RecordLayout& layout) {
  constexpr uint16_t kHeader = 375;
  constexpr size_t kRecordHeader = 54;
  const Bytes payload = scheme.payload();
  Bytes bytes(kHeader + kRecordHeader, 0);
  std::ranges::copy(bytes_of("LASF"), bytes.begin());
  bytes[24] = 1;
  bytes[25] = 4;
  store(&bytes[94], kHeader);
  store(&bytes[96], static_cast<uint32_t>(bytes.size() + payload.size()));
  store(&bytes[100], uint32_t{1});
  bytes[104] = 0x80 | layout.format.number;
  store(&bytes[105], static_cast<uint16_t>(layout.size));
  std::ranges::copy(bytes_of("laszip encoded"), &bytes[kHeader + 2]);
  store(&bytes[kHeader + 18], uint16_t{22204});
  store(&bytes[kHeader + 20], static_cast<uint16_t>(payload.size()));
  append_bytes(bytes, payload);
  if (scheme.compressor != Scheme::Compressor::pointwise) append(bytes, uint64_t{bytes.size()});
  return bytes;
}

/// Streams a header and then the bytes of a Supply, without copying. It seeks only forwards.
class SuppliedBuffer final : public std::streambuf {
 public:
  SuppliedBuffer(Bytes header, Decoder::Supply supply)
      : header_(std::move(header)), supply_(std::move(supply)) {
    set_get_area(header_);
  }

  uint64_t position() const noexcept { return before_ + (gptr() - eback()); }
  uint64_t supplied_bytes_read() const noexcept { return position() - header_.size(); }
  /// An istream swallows its buffer's exceptions, so an exception from the Supply is kept for this.
  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 protected:
  int_type underflow() override {
    try {
      set_get_area(supply_());
    } catch (...) {
      failure_ = std::current_exception();
    }
    return gptr() == egptr() ? traits_type::eof() : traits_type::to_int_type(*gptr());
  }

  pos_type seekoff(off_type offset, std::ios::seekdir from, std::ios::openmode mode) override {
    if (from != std::ios::cur) return {-1};
    return seekpos(static_cast<off_type>(position()) + offset, mode);
  }

  pos_type seekpos(pos_type target, std::ios::openmode /*mode*/) override {
    off_type ahead = static_cast<off_type>(target) - static_cast<off_type>(position());
    while (ahead > 0 && sgetc() != traits_type::eof()) {
      const off_type step = std::min<off_type>(ahead, egptr() - gptr());
      setg(eback(), gptr() + step, egptr());
      ahead -= step;
    }
    return ahead == 0 ? target : pos_type(-1);
  }

 private:
  void set_get_area(ByteView bytes) {
    before_ += egptr() - eback();
    char* first = const_cast<char*>(text_of(bytes).data());  // The get area is never written.
    setg(first, first, first + bytes.size());
  }

  Bytes header_;
  Decoder::Supply supply_;
  uint64_t before_ = 0;
  std::exception_ptr failure_;
};

/// Calls `copy(field, offset, size)` for each field that has the same bytes in LASzip's struct as
/// at that offset in a record.
template <class Point, class Copy>
void for_plain_fields(Point& point, const RecordLayout& layout, Copy copy) {
  const PointFormat format = layout.format;
  if (format.extended()) {
    copy(&point, 0, 14);
    copy(&point.user_data, 17, 1);
    copy(&point.extended_scan_angle, 18, 2);
    copy(&point.point_source_ID, 20, 2);
  } else {
    copy(&point, 0, 20);
  }
  if (format.time != 0) copy(&point.gps_time, format.time, 8);
  if (format.colour != 0) copy(&point.rgb[0], format.colour, 6);
  if (format.infrared != 0) copy(&point.rgb[3], format.infrared, 2);
  if (format.wave != 0) copy(&point.wave_packet[0], format.wave, PointFormat::kWaveBytes);
  if (layout.extra_bytes() != 0) copy(point.extra_bytes, format.size, layout.extra_bytes());
}

Labels labels_of(const laszip_point& p) {
  return {static_cast<uint8_t>(p.extended_return_number | (p.extended_number_of_returns << 4)),
          static_cast<uint8_t>(p.extended_classification_flags | (p.extended_scanner_channel << 4) |
                               (p.scan_direction_flag << 6) | (p.edge_of_flight_line << 7)),
          p.extended_classification};
}

void set_labels(laszip_point& p, Labels labels) {
  p.extended_point_type = 1;
  p.extended_return_number = labels.returns & 15;
  p.extended_number_of_returns = labels.returns >> 4;
  p.extended_classification_flags = labels.flags & 15;
  p.extended_scanner_channel = labels.channel();
  p.scan_direction_flag = (labels.flags >> 6) & 1;
  p.edge_of_flight_line = labels.flags >> 7;
  p.extended_classification = labels.classification;
  // LASzip requires the legacy fields to agree with these. A legacy class of 0 always does.
  p.classification = 0;
  p.synthetic_flag = labels.flags & 1;
  p.keypoint_flag = (labels.flags >> 1) & 1;
  p.withheld_flag = (labels.flags >> 2) & 1;
}

laszip_U32 selection(Fields fields) {
  if (fields.records) return laszip_DECOMPRESS_SELECTIVE_ALL;
  return (fields.layers.has(kClassLayer) ? laszip_DECOMPRESS_SELECTIVE_CLASSIFICATION : 0) |
         (fields.layers.has(kHeightLayer) ? laszip_DECOMPRESS_SELECTIVE_Z : 0) |
         (fields.layers.has(kFlagLayer) ? laszip_DECOMPRESS_SELECTIVE_FLAGS : 0);
}

}  // namespace

struct Decoder::State {
  RecordLayout layout;
  SuppliedBuffer buffer;
  std::istream stream{&buffer};
  Handle handle;

  const laszip_point& next() const {
    if (laszip_read_point(handle.get()) != 0) {
      buffer.rethrow_failure();
      require_ok(DecodeStatus::too_short);
    }
    return handle.point();
  }
};

Decoder::Decoder(const Scheme& scheme, const RecordLayout& layout, Fields fields, Supply supply)
    : state_(new State{layout, {minimal_header(scheme, layout), std::move(supply)}}) {
  const Handle& handle = state_->handle;
  handle.check(laszip_decompress_selective(handle.get(), selection(fields)));
  laszip_BOOL compressed = 0;
  handle.check(laszip_open_reader_stream(handle.get(), state_->stream, &compressed));
}

Decoder::~Decoder() = default;

void Decoder::read(std::span<uint8_t> records) {
  const RecordLayout layout = state_->layout;
  for (size_t at = 0; at < records.size(); at += layout.size) {
    uint8_t* record = &records[at];
    const laszip_point& point = state_->next();
    for_plain_fields(point, layout, [&](const void* field, size_t offset, size_t size) {
      std::memcpy(record + offset, field, size);
    });
    if (layout.format.extended()) store(record + Labels::kOffset, labels_of(point));
  }
}

void Decoder::read(std::span<IntPoint> points, Labels* labels, int32_t* heights) {
  for (IntPoint& position : points) {
    const laszip_point& point = state_->next();
    position = {point.X, point.Y};
    *labels++ = labels_of(point);
    *heights++ = point.Z;
  }
}

uint64_t Decoder::bytes_read() const noexcept { return state_->buffer.supplied_bytes_read(); }

void encode_with_laszip(const RecordLayout& layout, ByteView records, Bytes& out) {
  std::ostringstream stream;
  const Handle handle;
  handle.check(laszip_set_point_type_and_size(handle.get(), layout.format.number,
                                              static_cast<laszip_U16>(layout.size)));
  handle.check(laszip_request_native_extension(handle.get(), 1));
  handle.check(
      laszip_set_chunk_size(handle.get(), static_cast<laszip_U32>(records.size() / layout.size)));
  handle.check(laszip_open_writer_stream(handle.get(), stream, /*compress=*/1,
                                         /*do_not_write_header=*/1));
  for (size_t at = 0; at < records.size(); at += layout.size) {
    const uint8_t* record = &records[at];
    for_plain_fields(handle.point(), layout, [&](void* field, size_t offset, size_t size) {
      std::memcpy(field, record + offset, size);
    });
    if (layout.format.extended())
      set_labels(handle.point(), load<Labels>(record + Labels::kOffset));
    handle.check(laszip_write_point(handle.get()));
  }
  handle.check(laszip_close_writer(handle.get()));
  if (!stream) throw std::bad_alloc();

  // LASzip wrote the offset of a table, the chunk, and then that table.
  const ByteView written = bytes_of(stream.view());
  out.clear();
  append_bytes(out, written.first(load<uint64_t>(written.data())).subspan(sizeof(uint64_t)));
}

}  // namespace pinpoly::laz
