#include "io/laz/chunk_table.hpp"

#include <array>

#include "io/laz/coder/numbers.hpp"
#include "io/laz/damage.hpp"

namespace pinpoly::laz {
namespace {

/// Codes each number as its difference from the previous number of the same series.
class DifferenceCoder {
 public:
  enum Series : uint8_t { kPoints, kBytes };

  template <class Coder>
  uint32_t code(Coder& coder, Series series, uint32_t value = 0) {
    return previous_[series] =
               Numbers::code(coder, {models_.data()}, series, previous_[series], value);
  }

 private:
  using Numbers = Differences<32, 2>;

  std::array<uint32_t, 2> previous_{};
  Bytes models_ = Bytes(Numbers::kSlots * Slots::kBytes, 0);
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

  Reader<CpuThread> in(bytes.data() + kHeader,
                       static_cast<uint32_t>(std::min<size_t>(bytes.size() - kHeader, INT32_MAX)));
  DifferenceCoder coder;
  for (uint64_t offset = first; table.entries.size() < count;) {
    ChunkEntry& entry = table.entries.emplace_back();
    entry.offset = offset;
    if (variable_chunks) entry.points = coder.code(in, DifferenceCoder::kPoints);
    entry.bytes = coder.code(in, DifferenceCoder::kBytes);
    if (!in.in_bounds()) throw Damage("it ends too soon");
    if (in.invalid()) throw Damage("it holds a value that no encoder writes");
    offset += entry.bytes;
    if (offset > end) throw Damage("its chunks run past the end of the points");
  }
  table.size += in.bytes_read();
  return table;
}

Bytes encode_chunk_table(std::span<const ChunkEntry> entries, bool variable_chunks) {
  if (entries.size() > 1U << 27) throw Error("a LAZ file cannot have more than 2^27 chunks");
  Bytes bytes;
  append(bytes, uint32_t{0});
  append(bytes, static_cast<uint32_t>(entries.size()));
  if (entries.empty()) return bytes;
  const size_t head = bytes.size();
  bytes.resize(head + most_table_bytes(entries.size()));
  Writer<CpuThread> out(&bytes[head], static_cast<uint32_t>(bytes.size() - head));
  DifferenceCoder coder;
  for (const ChunkEntry& entry : entries) {
    if (entry.bytes > UINT32_MAX) throw Error("LAZ cannot hold a chunk of more than 4 GiB");
    if (variable_chunks)
      coder.code(out, DifferenceCoder::kPoints, static_cast<uint32_t>(entry.points));
    coder.code(out, DifferenceCoder::kBytes, static_cast<uint32_t>(entry.bytes));
  }
  bytes.resize(head + out.finish());
  return bytes;
}

}  // namespace pinpoly::laz
