#include "io/las/record_editor.hpp"

#include <algorithm>
#include <cmath>

#include "io/laz/own_codec.hpp"

namespace pinpoly::las {
namespace {

using laz::Labels;
using laz::PointFormat;

/// In formats 0 to 5, five bits of class and then three flags.
constexpr size_t kLegacyClass = 15;

/// Takes the 20 bytes that formats 0 to 5 start with to the 22 of formats 6 to 10.
void extend(const uint8_t* from, uint8_t* to) noexcept {
  const uint8_t returns = from[14];
  std::memcpy(to, from, Labels::kOffset);
  store(to + Labels::kOffset,
        Labels{static_cast<uint8_t>((returns & 7) | (((returns >> 3) & 7) << 4)),
               static_cast<uint8_t>((from[kLegacyClass] >> 5) | (returns & 0xC0)),
               static_cast<uint8_t>(from[kLegacyClass] & 31)});
  to[17] = from[17];  // User data.
  constexpr double kDegreesPerStep = 0.006;
  store(to + 18, static_cast<int16_t>(std::lround(load<int8_t>(from + 16) / kDegreesPerStep)));
  std::memcpy(to + 20, from + 18, 2);  // Point source.
}

/// The smallest of formats 6 to 10 that holds all fields of `format`.
int extended_format_for(PointFormat format) {
  return std::ranges::find_if(
             laz::kPointFormats,
             [&](const PointFormat& other) { return other.extended() && other.holds(format); })
      ->number;
}

/// The format of `--point-format`, or else the file's own.
PointFormat output_format(const LasFile& file, const WriteOptions& options) {
  const PointFormat own = file.layout.format;
  const PointFormat format =
      options.point_format ? laz::kPointFormats.at(*options.point_format) : own;
  if (!format.holds(own)) {
    throw Error(
        "{}: point format {} would lose fields of its format {}\n  Use --point-format {}, which "
        "holds them all.",
        file.name(), format.number, own.number, extended_format_for(own));
  }
  if ((options.flags & static_cast<uint8_t>(expr::PointFlag::overlap)) != 0 && !format.extended()) {
    throw Error("{}: point format {} has no overlap flag\n  Use --point-format {}, which has.",
                file.name(), format.number, extended_format_for(format));
  }
  const auto too_high = options.class_origins.upper_bound(format.max_class());
  if (too_high == options.class_origins.end()) return format;
  throw Error(
      "{}: class {} does not fit in {}\n  Point format {} stores classes 0 to 31. Use "
      "--point-format {} to store 0 to 255.",
      too_high->second, too_high->first, file.name(), format.number, extended_format_for(format));
}

}  // namespace

RecordEditor::RecordEditor(const LasFile& file, const WriteOptions& options)
    : input_(file.layout),
      extra_(file, options.columns, options.id_name),
      output_{output_format(file, options)},
      rule_{options.classes.empty() ? nullptr : options.classes.data(), options.flags} {
  output_.size = output_.format.size + extra_.kept.size() + extra_.added;
  if (output_.size > UINT16_MAX) {
    throw Error("{}: records would grow to {} bytes, and LAS allows {}", file.name(), output_.size,
                UINT16_MAX);
  }
}

bool RecordEditor::relabel(std::span<uint8_t> records,
                           std::span<const int32_t> ids) const noexcept {
  if (rule_.classes == nullptr && rule_.flags == 0) return false;
  // Local copies tell the compiler that writing a byte cannot change them.
  const expr::Editor rule = rule_;
  const laz::RecordLayout layout = output_;
  EditCounts changed;
  for (size_t i = 0; i < ids.size(); ++i) {
    edit_labels(rule, ids[i], layout.format.extended(), &records[i * layout.size + Labels::kOffset],
                changed);
  }
  return changed.classes + changed.flags > 0;
}

void RecordEditor::convert(const uint8_t* from, uint8_t* to) const noexcept {
  const PointFormat a = input_.format;
  const PointFormat b = output_.format;
  std::memset(to, 0, b.size);
  if (a.extended() == b.extended()) {
    std::memcpy(to, from, a.extended() ? 22 : 20);
  } else {
    extend(from, to);
  }
  if (a.time != 0) std::memcpy(to + b.time, from + a.time, 8);
  if (a.colour != 0) std::memcpy(to + b.colour, from + a.colour, 6);
  if (a.infrared != 0) std::memcpy(to + b.infrared, from + a.infrared, 2);
  if (a.wave != 0) std::memcpy(to + b.wave, from + a.wave, PointFormat::kWaveBytes);
}

void RecordEditor::rebuild(ByteView records, const Matches& matches, Bytes& out) const {
  const std::span<const int32_t> ids = matches.ids;
  out.resize(ids.size() * output_.size);
  const bool only_appends = keeps_start();
  const size_t copied = output_.size - extra_.added;
  const uint8_t* from = records.data();
  uint8_t* to = out.data();
  for (const int32_t id : ids) {
    if (only_appends) {
      std::memcpy(to, from, copied);
    } else {
      convert(from, to);
      uint8_t* extra = to + output_.format.size;
      for (const uint16_t kept : extra_.kept) *extra++ = from[input_.format.size + kept];
    }
    if (extra_.added != 0) std::memcpy(to + copied, extra_.values_for(id), extra_.added);
    from += input_.size;
    to += output_.size;
  }
  const size_t measured = matches.measures.columns * sizeof(double);
  for (size_t i = 0; measured > 0 && i < ids.size(); ++i)
    std::memcpy(&out[(i + 1) * output_.size - measured], matches.measures.of(i).data(), measured);
  relabel(out, ids);
}

laz::LayeredChunk RecordEditor::open_up(ByteView chunk, const Matches& first, Bytes& record) const {
  auto parts = laz::LayeredChunk::parse(chunk, input_);
  rebuild(parts.first_record, first, record);
  parts.first_record = record;
  const size_t first_extra = parts.layers.size() - input_.extra_bytes();
  size_t end = first_extra;
  for (const uint16_t kept : extra_.kept) parts.layers[end++] = parts.layers[first_extra + kept];
  parts.layers.resize(end);
  return parts;
}

void RecordEditor::splice(ByteView chunk, int32_t first_id, ByteView layers, Bytes& out) const {
  Bytes first_record;
  auto parts = open_up(chunk, {.ids = {&first_id, 1}}, first_record);
  const size_t count = 2 + extra_.added;
  for (size_t i = 0, at = count * sizeof(uint32_t); i < count && !layers.empty(); ++i) {
    const auto size = load<uint32_t>(&layers[i * sizeof(uint32_t)]);
    if (size == laz::kLeftOut) continue;
    ByteView& layer =
        i < 2 ? parts.layers[laz::LayeredChunk::kClassLayer + i] : parts.layers.emplace_back();
    layer = layers.subspan(at, size);
    at += size;
  }
  parts.write(out);
}

void RecordEditor::splice(ByteView chunk, uint16_t version, std::span<Labels> labels,
                          const Matches& matches, Bytes& out) const {
  const std::span<const int32_t> ids = matches.ids;
  const size_t first_measure = extra_.added - matches.measures.columns * sizeof(double);

  const int32_t first_id = ids.empty() ? -1 : ids.front();
  Bytes first_record;
  auto parts = open_up(chunk, {.ids = {&first_id, 1}, .measures = matches.measures}, first_record);

  const expr::Editor rule = rule_;
  // A skipped chunk has no labels. If unmatched points get a class, its class layer becomes empty,
  // which repeats the first record's class.
  EditCounts changed{ids.empty() && rule.classes != nullptr && rule.classes[0] >= 0 ? 1U : 0U};
  for (size_t i = 0; i < ids.size(); ++i)
    edit_labels(rule, ids[i], true, reinterpret_cast<uint8_t*>(&labels[i]), changed);
  std::vector<Bytes> coded;  // Moving a vector leaves its elements, and so the views, in place.
  if (changed.classes > 0) {
    parts.layers[laz::LayeredChunk::kClassLayer] =
        coded.emplace_back(laz::encode_class_layer(labels));
  }
  if (changed.flags > 0) {
    parts.layers[laz::LayeredChunk::kFlagLayer] =
        coded.emplace_back(laz::encode_flag_layer(labels));
  }

  Bytes values(ids.size());
  for (size_t byte = 0; byte < extra_.added; ++byte) {
    for (size_t i = 0; i < ids.size(); ++i) values[i] = extra_.values_for(ids[i])[byte];
    for (size_t i = 0; byte >= first_measure && i < ids.size(); ++i)
      values[i] = static_cast<uint8_t>(std::as_bytes(matches.measures.of(i))[byte - first_measure]);
    parts.layers.emplace_back(coded.emplace_back(laz::encode_byte_layer(labels, values, version)));
  }
  parts.write(out);
}

}  // namespace pinpoly::las
