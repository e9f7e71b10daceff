#include "io/las/las_file.hpp"

#include <algorithm>
#include <cmath>

#include "io/laz/damage.hpp"
#include "support/text.hpp"

namespace pinpoly::las {
namespace {

void read_header(LasFile& file) {
  const RandomInput& input = *file.input;
  if (input.size() == 0) throw Error("{}: it is empty", file.name());
  if (!has_las_signature(input.read(0, std::min<uint64_t>(input.size(), 4)))) {
    throw Error("{}: it is not a LAS or LAZ file: it does not start with 'LASF'", file.name());
  }
  Header& header = file.header;
  header.bytes = input.read(0, Header::standard_size(0));
  const int minor = header.minor_version();
  if (header.get(field::kMajorVersion) != 1 || minor > 5) {
    throw Error("{}: LAS version {}.{} is unknown\n  pinpoly reads 1.0 to 1.5.", file.name(),
                header.get(field::kMajorVersion), minor);
  }
  const size_t size = header.get(field::kHeaderSize);
  if (size < Header::standard_size(minor == 3 ? 2 : minor)) {
    throw file.damage(field::kHeaderSize.offset,
                      fmt::format("a header of {} bytes is too small for LAS 1.{}", size, minor));
  }
  header.bytes = input.read(0, size);

  file.points_offset = header.get(field::kPointsOffset);
  if (file.points_offset < size || file.points_offset > input.size()) {
    throw file.damage(
        field::kPointsOffset.offset,
        fmt::format(
            "the points should start at byte {}, but the header ends at {} and the file at {}",
            with_commas(file.points_offset), size, with_commas(input.size())));
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    const double scale = header.get(field::kScale, axis);
    const double offset = header.get(field::kOffset, axis);
    if (scale == 0 || !std::isfinite(std::abs(scale) * 0x1p31 + std::abs(offset))) {
      throw file.damage(field::kScale.offset,
                        fmt::format("a scale of {} and an offset of {} give no usable coordinates",
                                    scale, offset));
    }
  }
}

void read_layout(LasFile& file) {
  const uint8_t number = file.header.get(field::kPointFormat) & ~Header::kCompressedBits;
  if (number > laz::PointFormat::kLast) {
    throw file.damage(field::kPointFormat.offset,
                      fmt::format("point format {} is unknown", number));
  }
  file.layout = {laz::kPointFormats[number], file.header.get(field::kRecordSize)};
  if (file.layout.size < file.layout.format.size) {
    throw file.damage(field::kRecordSize.offset,
                      fmt::format("records of {} bytes are too small for point format {}",
                                  file.layout.size, number));
  }
}

void read_vlrs(LasFile& file, Warnings& warnings) {
  const uint32_t count = file.header.get(field::kVlrCount);
  uint64_t& at = file.vlrs_end;
  at = file.header.bytes.size();
  while (file.vlrs.size() < count && file.points_offset - at >= Vlr::kHeaderSize) {
    const Vlr& vlr = file.vlrs.emplace_back(Vlr{file.input->read(at, Vlr::kHeaderSize), at});
    if (vlr.end() > file.points_offset) {
      throw file.damage(at,
                        fmt::format("VLR {} of {} runs into the points", file.vlrs.size(), count));
    }
    at = vlr.end();
  }
  if (file.vlrs.size() < count) {
    warnings.add(
        "{}: wrong VLR count: the header says {}, and the file has {}\n  The output's header is "
        "corrected.",
        file.name(), with_commas(count), file.vlrs.size());
  }
}

/// Returns where the first extended record starts, or the file's size.
uint64_t read_evlrs(LasFile& file, uint64_t at, uint64_t count) {
  const uint64_t first = count > 0 ? at : file.input->size();
  for (uint64_t i = 1; i <= count; ++i) {
    const auto misplaced = [&] {
      return file.damage(
          at,
          fmt::format("EVLR {} of {} does not lie between the points and the file's end at byte {}",
                      i, count, with_commas(file.input->size())));
    };
    if (at < file.points_offset || !file.input->holds(at, Vlr::kExtendedHeaderSize))
      throw misplaced();
    const Vlr& vlr =
        file.vlrs.emplace_back(Vlr{file.input->read(at, Vlr::kExtendedHeaderSize), at});
    if (!file.input->holds(vlr.payload_offset(), vlr.payload_size())) throw misplaced();
    at = vlr.end();
  }
  return first;
}

laz::Scheme read_scheme(const LasFile& file) {
  const Vlr* vlr = file.find(kind::kLaszip);
  if (vlr == nullptr || vlr->extended()) {
    throw file.damage(field::kPointFormat.offset, "the points are compressed, but no VLR says how");
  }
  try {
    return laz::Scheme::parse(file.payload(*vlr), file.layout);
  } catch (const laz::Damage& damage) {
    throw file.damage(vlr->offset, fmt::format("the LASzip VLR is damaged: {}", damage.what()));
  }
}

/// Cuts off the spatial index that LAStools appends, which only the LASzip VLR points to.
void drop_appended_index(LasFile& file, const laz::Scheme& scheme) {
  const auto at = static_cast<uint64_t>(scheme.special_records_offset);
  if (scheme.special_records <= 0 || at < file.tail_offset ||
      !file.input->holds(at, Vlr::kExtendedHeaderSize) || at < file.vlrs.back().end()) {
    return;
  }
  if (Vlr{file.input->read(at, Vlr::kExtendedHeaderSize), at}.is(kind::kSpatialIndex)) {
    file.tail_end = std::min(file.tail_end, at);
  }
}

}  // namespace

bool has_las_signature(ByteView start) noexcept { return text_of(start).starts_with("LASF"); }

LasFile LasFile::open(std::unique_ptr<const RandomInput> input, Warnings& warnings) {
  LasFile file{.input = std::move(input)};
  read_header(file);
  read_layout(file);
  read_vlrs(file, warnings);
  const uint64_t limit =
      read_evlrs(file, file.header.get(field::kEvlrOffset), file.header.get(field::kEvlrCount));
  file.tail_end = file.input->size();
  if ((file.header.get(field::kPointFormat) & Header::kCompressedBits) != 0) {
    file.scheme = read_scheme(file);
    map_chunks(file, *file.scheme, limit, warnings);
    drop_appended_index(file, *file.scheme);
  } else {
    map_records(file, limit, warnings);
  }
  return file;
}

const Vlr* LasFile::find(VlrKind kind) const {
  const auto found = std::ranges::find_if(vlrs, [&](const Vlr& vlr) { return vlr.is(kind); });
  return found == vlrs.end() ? nullptr : &*found;
}

Bytes LasFile::payload(const Vlr& vlr) const {
  constexpr uint64_t kMost = uint64_t{256} << 20;  // A COPC hierarchy of 8 million nodes.
  if (vlr.payload_size() > kMost) {
    throw damage(vlr.offset, fmt::format("record {}/{} is absurdly long", vlr.user(), vlr.id()));
  }
  return input->read(vlr.payload_offset(), vlr.payload_size());
}

Error LasFile::damage(uint64_t offset, std::string_view cause) const {
  return Error(
      "{}, byte {}: {}\n  The file is damaged or cut short. Copy it again from its source.", name(),
      with_commas(offset), cause);
}

}  // namespace pinpoly::las
