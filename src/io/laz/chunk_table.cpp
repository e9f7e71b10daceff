#include "io/laz/chunk_table.hpp"

#include <array>
#include <bit>

#include "io/laz/range_coder.hpp"

namespace pinpoly::laz {
namespace {

/// Codes 32-bit numbers by their difference from the one before in the same series.
///
/// A difference falls in band k, which holds the 2^k values from -(2^k - 1) to -2^(k-1) and from
/// 2^(k-1) + 1 to 2^k. Band 0 holds 0 and 1, and band 32 only -2^31. The band is one symbol; of the
/// place within it, the top 8 bits are another and the rest go raw.
class DifferenceCoder {
 public:
  enum Series : uint8_t { kPoints, kBytes };

  DifferenceCoder() {
    for (uint32_t band = 1; band < 32; ++band) places_.emplace_back(1U << std::min(band, 8U));
  }

  void put(RangeEncoder& out, Series series, uint32_t value) {
    const int64_t difference = static_cast<int32_t>(value - previous_[series]);
    previous_[series] = value;
    const uint32_t band =
        std::bit_width(static_cast<uint64_t>(difference > 0 ? difference - 1 : -difference));
    out.put(bands_[series], band);
    if (band == 0) out.put(zero_or_one_, difference == 1);
    if (band == 0 || band == 32) return;
    const auto place = static_cast<uint32_t>(difference - 1 + (difference < 0 ? 1LL << band : 0));
    const uint32_t raw = raw_bits(band);
    out.put(places_[band - 1], place >> raw);
    if (raw > 0) out.put_raw(place & ((1U << raw) - 1), raw);
  }

  uint32_t get(RangeDecoder& in, Series series) {
    const uint32_t band = in.get(bands_[series]);
    uint32_t difference = 1U << 31;
    if (band == 0) {
      difference = in.get(zero_or_one_) ? 1 : 0;
    } else if (band < 32) {
      const uint32_t raw = raw_bits(band);
      uint32_t place = in.get(places_[band - 1]) << raw;
      if (raw > 0) place |= in.get_raw(raw);
      difference = place + 1 - (place >> (band - 1) == 0 ? 1U << band : 0);
    }
    return previous_[series] += difference;
  }

 private:
  static uint32_t raw_bits(uint32_t band) { return band > 8 ? band - 8 : 0; }

  std::array<uint32_t, 2> previous_{};
  std::array<SymbolModel, 2> bands_{SymbolModel(33), SymbolModel(33)};
  BitModel zero_or_one_;
  std::vector<SymbolModel> places_;
};

}  // namespace

ChunkTable parse_chunk_table(ByteView bytes, bool variable_chunks, uint64_t first, uint64_t end) {
  constexpr size_t kHeader = 8;
  constexpr uint64_t kSmallestChunk = 20;  // One raw record.
  if (bytes.size() < kHeader) throw Damage("it is missing");
  if (load<uint32_t>(bytes.data()) != 0) throw Damage("its version is not 0");
  const auto count = load<uint32_t>(bytes.data() + 4);
  // Some writers end with an empty chunk.
  if (count > (end - first) / kSmallestChunk + 1) {
    throw Damage("it lists {} chunks, more than the file can hold", count);
  }
  ChunkTable table{.size = kHeader};
  if (count == 0) return table;

  RangeDecoder in(bytes.subspan(kHeader));
  DifferenceCoder coder;
  for (uint64_t offset = first; table.entries.size() < count;) {
    ChunkEntry& entry = table.entries.emplace_back();
    entry.offset = offset;
    if (variable_chunks) entry.points = coder.get(in, DifferenceCoder::kPoints);
    entry.bytes = coder.get(in, DifferenceCoder::kBytes);
    offset += entry.bytes;
    if (offset > end) throw Damage("its chunks run past the end of the points");
  }
  table.size += in.bytes_read();
  return table;
}

Bytes encode_chunk_table(std::span<const ChunkEntry> entries, bool variable_chunks) {
  if (entries.size() > UINT32_MAX) throw Error("LAZ cannot hold more than 2^32 chunks");
  Bytes bytes;
  append(bytes, uint32_t{0});
  append(bytes, static_cast<uint32_t>(entries.size()));
  if (entries.empty()) return bytes;
  RangeEncoder out(bytes);
  DifferenceCoder coder;
  for (const ChunkEntry& entry : entries) {
    if (entry.bytes > UINT32_MAX) throw Error("LAZ cannot hold a chunk of more than 4 GiB");
    if (variable_chunks)
      coder.put(out, DifferenceCoder::kPoints, static_cast<uint32_t>(entry.points));
    coder.put(out, DifferenceCoder::kBytes, static_cast<uint32_t>(entry.bytes));
  }
  out.finish();
  return bytes;
}

}  // namespace pinpoly::laz
