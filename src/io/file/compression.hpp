// gzip and Zstandard. In both, streams that follow each other make one stream.
#pragma once

#include <memory>
#include <span>

#include "support/bytes.hpp"

namespace pinpoly {

enum class Compression : uint8_t { none, gzip, zstd };

/// By a file's first bytes.
Compression compression_of(ByteView start) noexcept;

/// Replaces `bytes` with one whole compressed stream.
void compress(Compression compression, Bytes& bytes);

class Decompressor {
 public:
  enum class Status : uint8_t { within_stream, between_streams, damaged };

  static std::unique_ptr<Decompressor> make(Compression compression);
  Decompressor() = default;
  Decompressor(const Decompressor&) = delete;
  Decompressor& operator=(const Decompressor&) = delete;
  virtual ~Decompressor() = default;

  /// Shortens both spans by what it uses of them.
  virtual Status step(std::span<uint8_t>& from, std::span<uint8_t>& into) = 0;
};

}  // namespace pinpoly
