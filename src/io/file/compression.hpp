// gzip and Zstandard. In both formats, concatenated streams are a valid stream.
#pragma once

#include <memory>
#include <span>

#include "support/bytes.hpp"
#include "support/interface.hpp"

namespace pinpoly {

enum class Compression : uint8_t { none, gzip, zstd };

/// Detects the compression from a file's magic number.
Compression compression_of(ByteView start) noexcept;

/// Replaces `bytes` with one whole compressed stream.
void compress(Compression compression, Bytes& bytes);

class Decompressor : public Interface {
 public:
  enum class Status : uint8_t { within_stream, between_streams, damaged };

  static std::unique_ptr<Decompressor> make(Compression compression);
  /// Decompresses some of `from` to `into`, and advances both spans past the bytes used.
  virtual Status step(std::span<uint8_t>& from, std::span<uint8_t>& into) = 0;
};

}  // namespace pinpoly
