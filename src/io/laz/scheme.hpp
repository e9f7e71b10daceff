#pragma once

#include <cstdint>
#include <vector>

#include "io/laz/point_format.hpp"
#include "support/bytes.hpp"

namespace pinpoly::laz {

/// How a file is compressed: the payload of its "laszip encoded" record.
struct Scheme {
  static constexpr uint32_t kUsualChunk = 50'000;
  static constexpr uint32_t kVariableChunks = UINT32_MAX;

  enum class Compressor : uint8_t {
    pointwise = 1,  ///< One stream for the whole file.
    chunked = 2,    ///< A stream for each chunk.
    layered = 3,    ///< A stream for each field of each chunk.
  };
  struct Item {
    uint16_t type;
    uint16_t size;
    uint16_t version;
    friend bool operator==(const Item&, const Item&) = default;
  };

  Compressor compressor = Compressor::chunked;
  uint32_t writer_version = 0;
  uint32_t options = 0;
  uint32_t chunk_size = kUsualChunk;
  /// Records that LAStools appends outside the header's count, or -1.
  int64_t special_records = -1;
  int64_t special_records_offset = -1;
  std::vector<Item> items;

  /// Throws Damage unless the payload is whole and describes records of this layout.
  static Scheme parse(ByteView payload, const RecordLayout& layout);
  /// The scheme that `encode_chunk` writes.
  static Scheme usual(const RecordLayout& layout);
  Bytes payload() const;

  bool variable_chunks() const noexcept { return chunk_size == kVariableChunks; }
  /// The item version, 3 or 4, if single layers can be replaced, and 0 otherwise.
  uint16_t layer_version() const noexcept;
};

}  // namespace pinpoly::laz
