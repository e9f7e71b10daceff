// The table at the end of the compressed points that gives each chunk's size.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "support/bytes.hpp"

namespace pinpoly::laz {

struct ChunkEntry {
  uint64_t offset = 0;  ///< In the file. The table does not store offsets.
  uint64_t bytes = 0;
  uint64_t points = 0;  ///< The table stores it only for variable chunks.
};

struct ChunkTable {
  std::vector<ChunkEntry> entries;
  size_t size = 0;  ///< The size of the encoded table, in bytes.
};

/// Reads a table of chunks that lie from `first` up to at most `end`. Throws Damage.
ChunkTable parse_chunk_table(ByteView bytes, bool variable_chunks, uint64_t first, uint64_t end);

Bytes encode_chunk_table(std::span<const ChunkEntry> entries, bool variable_chunks);

/// An upper bound on the size of an encoded table.
constexpr uint64_t most_table_bytes(uint64_t chunks) { return 16 + 16 * chunks; }

}  // namespace pinpoly::laz
