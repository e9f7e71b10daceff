// In point formats 6 to 10 a chunk is its first record, a point count, the size of each layer and
// then the layers, one for each field. The first layer also says where the scan angle, the
// point source and the time change. Any other layer can be replaced while the rest is copied
// unread.
#pragma once

#include <cstdint>
#include <vector>

#include "io/laz/point_format.hpp"
#include "support/bytes.hpp"

namespace pinpoly::laz {

/// Views of a chunk's parts. An empty layer means that its field never changes within the chunk.
struct LayeredChunk {
  ByteView first_record;
  uint32_t points = 0;
  std::vector<ByteView> layers;  ///< Each extra byte has one, after all the others.

  /// The whole chunk's size and point count, from its head alone.
  static std::pair<uint64_t, uint32_t> measure(ByteView head, const RecordLayout& layout) noexcept;
  /// Throws Damage unless the sizes add up to exactly `bytes`.
  static LayeredChunk parse(ByteView bytes, const RecordLayout& layout);
  void write(Bytes& out) const;
};

}  // namespace pinpoly::laz
