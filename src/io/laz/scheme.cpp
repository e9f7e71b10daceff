#include "io/laz/scheme.hpp"

#include <algorithm>

#include "io/laz/damage.hpp"

namespace pinpoly::laz {
namespace {

constexpr size_t kItemsOffset = 34;
constexpr size_t kItemBytes = 6;

enum ItemType : uint8_t {
  kBytes = 0,
  kPoint10 = 6,
  kTime11 = 7,
  kColour12 = 8,
  kWave13 = 9,
  kPoint14 = 10,
  kColour14 = 11,
  kColourInfrared14 = 12,
  kWave14 = 13,
  kBytes14 = 14,
};

}  // namespace

Scheme Scheme::usual(const RecordLayout& layout) {
  const PointFormat format = layout.format;
  const auto extra = static_cast<uint16_t>(layout.extra_bytes());
  constexpr uint32_t kVersion343 = 3 | (4 << 8) | (3 << 16);
  Scheme scheme{.writer_version = kVersion343};
  auto& items = scheme.items;
  if (format.extended()) {
    scheme.compressor = Compressor::layered;
    items.push_back({kPoint14, 30, 3});
    if (format.infrared != 0) items.push_back({kColourInfrared14, 8, 3});
    if (format.infrared == 0 && format.colour != 0) items.push_back({kColour14, 6, 3});
    if (format.wave != 0) items.push_back({kWave14, PointFormat::kWaveBytes, 3});
    if (extra != 0) items.push_back({kBytes14, extra, 3});
  } else {
    items.push_back({kPoint10, 20, 2});
    if (format.time != 0) items.push_back({kTime11, 8, 2});
    if (format.colour != 0) items.push_back({kColour12, 6, 2});
    if (format.wave != 0) items.push_back({kWave13, PointFormat::kWaveBytes, 1});
    if (extra != 0) items.push_back({kBytes, extra, 2});
  }
  return scheme;
}

Scheme Scheme::parse(ByteView payload, const RecordLayout& layout) {
  const uint8_t* at = payload.data();
  if (payload.size() < kItemsOffset ||
      payload.size() < kItemsOffset + kItemBytes * load<uint16_t>(at + 32)) {
    throw Damage("it is too short");
  }
  const auto compressor = load<uint16_t>(at);
  const bool known =
      layout.format.extended() ? compressor == 3 : compressor == 1 || compressor == 2;
  if (!known || load<uint16_t>(at + 2) != 0) {
    throw Damage("compressor {} with coder {} is unknown for point format {}", compressor,
                 load<uint16_t>(at + 2), layout.format.number);
  }
  Scheme scheme{.compressor = static_cast<Compressor>(compressor),
                .writer_version = load<uint32_t>(at + 4),
                .options = load<uint32_t>(at + 8),
                .chunk_size = load<uint32_t>(at + 12),
                .special_records = load<int64_t>(at + 16),
                .special_records_offset = load<int64_t>(at + 24)};
  for (size_t i = 0; i < load<uint16_t>(at + 32); ++i) {
    Item& item = scheme.items.emplace_back(load<Item>(at + kItemsOffset + i * kItemBytes));
    // This item has one coding. laz-rs, and so laspy, calls it version 2, which LASzip refuses.
    if (item.type == kWave13 && item.version == 2) item.version = 1;
  }
  const auto same_field = [](Item a, Item b) { return a.type == b.type && a.size == b.size; };
  if (!std::ranges::equal(scheme.items, usual(layout).items, same_field)) {
    throw Damage("its items do not make a record of point format {} and {} bytes",
                 layout.format.number, layout.size);
  }
  for (const Item item : scheme.items) {
    // LASzip crashes on version 0, which stands for an item that is not compressed.
    const int least = layout.format.extended() ? 2 : 1;
    if (item.version < least || item.version > 2 * least)
      throw Damage("item version {} is unknown", item.version);
  }
  // Some COPC writers put 0 for chunks of variable size.
  if (scheme.chunk_size == 0 && scheme.compressor != Compressor::pointwise)
    scheme.chunk_size = kVariableChunks;
  return scheme;
}

Bytes Scheme::payload() const {
  Bytes bytes;
  append(bytes, static_cast<uint16_t>(compressor));
  append(bytes, uint16_t{0});  // The arithmetic coder, which is the only one.
  append(bytes, writer_version);
  append(bytes, options);
  append(bytes, chunk_size);
  append(bytes, special_records);
  append(bytes, special_records_offset);
  append(bytes, static_cast<uint16_t>(items.size()));
  for (const Item item : items) append(bytes, item);
  return bytes;
}

uint16_t Scheme::layer_version() const noexcept {
  const uint16_t version = items.front().version;
  const bool uniform = std::ranges::all_of(items, [&](Item i) { return i.version == version; });
  return compressor == Compressor::layered && uniform && (version == 3 || version == 4) ? version
                                                                                        : 0;
}

}  // namespace pinpoly::laz
