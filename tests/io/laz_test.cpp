// pinpoly's own LAZ coding, beside LASzip's.
#include <gtest/gtest.h>

#include <random>
#include <utility>

#include "io/laz/chunk_table.hpp"
#include "io/laz/codec.hpp"
#include "io/laz/damage.hpp"
#include "io/laz/layers.hpp"

namespace pinpoly::laz {
namespace {

/// Format 6 with one extra byte. `variety` bounds how many values the class and that byte take.
struct Sample {
  static constexpr RecordLayout kLayout{kPointFormats[6], 31};

  Sample(size_t count, uint32_t channels, uint32_t variety, uint32_t seed)
      : records(count * kLayout.size, 0) {
    std::mt19937 random(seed);
    const auto byte = [&](uint32_t limit) { return static_cast<uint8_t>(random() % limit); };
    uint8_t channel = byte(channels);
    for (size_t at = 0; at < records.size(); at += kLayout.size) {
      if (byte(3) == 0) channel = byte(channels);
      labels.push_back({byte(2) == 0 ? uint8_t{0x11} : byte(256),
                        static_cast<uint8_t>((byte(variety) & 0xCF) | (channel << 4)),
                        byte(variety)});
      store(&records[at + Labels::kOffset], labels.back());
      records[at + 30] = extra.emplace_back(byte(variety));
    }
  }

  Bytes records;
  std::vector<Labels> labels;
  std::vector<uint8_t> extra;
};

std::vector<uint8_t> copy_of(ByteView bytes) { return {bytes.begin(), bytes.end()}; }

TEST(Layers, AreTheBytesThatLaszipWrites) {
  uint32_t seed = 0;
  for (const size_t count : {1, 2, 3, 50, 70'000}) {
    for (const uint32_t channels : {1, 4}) {
      for (const uint32_t variety : {1, 2, 256}) {
        const Sample sample(count, channels, variety, ++seed);
        Bytes full;
        encode_chunk(Sample::kLayout, sample.records, full);
        const auto layers = LayeredChunk::parse(full, Sample::kLayout).layers;
        SCOPED_TRACE(seed);
        EXPECT_EQ(copy_of(encode_class_layer(sample.labels)),
                  copy_of(layers[LayeredChunk::kClassLayer]));
        EXPECT_EQ(copy_of(encode_flag_layer(sample.labels)),
                  copy_of(layers[LayeredChunk::kFlagLayer]));
        EXPECT_EQ(copy_of(encode_byte_layer(sample.labels, sample.extra, 3)),
                  copy_of(layers.back()));
      }
    }
  }
}

TEST(Layers, OfVersionFourAreReadByLaszip) {
  const Sample sample(5000, 4, 256, 1);
  Bytes chunk;
  encode_chunk(Sample::kLayout, sample.records, chunk);
  auto parts = LayeredChunk::parse(chunk, Sample::kLayout);
  const Bytes layer = encode_byte_layer(sample.labels, sample.extra, 4);
  ASSERT_NE(copy_of(layer), copy_of(parts.layers.back()));
  parts.layers.back() = layer;
  Bytes spliced;
  parts.write(spliced);

  Scheme scheme = Scheme::usual(Sample::kLayout);
  for (auto& item : scheme.items) item.version = 4;
  Bytes decoded(sample.records.size());
  Decoder(scheme, Sample::kLayout, {}, [rest = ByteView(spliced)]() mutable {
    return std::exchange(rest, {});
  }).read(decoded);
  EXPECT_EQ(copy_of(decoded), copy_of(sample.records));
}

TEST(ChunkTable, ReadsBackSizesOfEveryMagnitude) {
  std::mt19937 random(1);
  const auto size = [&] { return random() >> (random() % 32); };
  std::vector<ChunkEntry> entries;
  uint64_t end = 8;
  for (int i = 0; i < 20'000; ++i) {
    entries.push_back({end, size(), i % 9 == 0 ? 1U << 31 : size()});
    end += entries.back().bytes;
  }
  const Bytes bytes = encode_chunk_table(entries, true);
  const ChunkTable table = parse_chunk_table(bytes, true, 8, end);
  EXPECT_EQ(table.size, bytes.size());
  EXPECT_LE(table.size, most_table_bytes(entries.size()));
  ASSERT_EQ(table.entries.size(), entries.size());
  for (size_t i = 0; i < entries.size(); ++i) {
    ASSERT_EQ(table.entries[i].offset, entries[i].offset);
    ASSERT_EQ(table.entries[i].points, entries[i].points);
  }
  EXPECT_THROW(parse_chunk_table(bytes, true, 8, end - 1), Damage);
  EXPECT_THROW(parse_chunk_table(ByteView(bytes).first(bytes.size() / 2), true, 8, end), Damage);
}

}  // namespace
}  // namespace pinpoly::laz
