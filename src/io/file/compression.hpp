// gzip and Zstandard. In both formats, concatenated streams are a valid stream.
#pragma once

#include <memory>
#include <span>

#include "support/bytes.hpp"

namespace arrow::util {
class Decompressor;
}

namespace pinpoly {

enum class Compression : uint8_t { none, gzip, zstd };

/// Detects the compression from a file's magic number.
Compression compression_of(ByteView start) noexcept;

/// Replaces `bytes` with one whole compressed stream.
void compress(Compression compression, Bytes& bytes);

class Decompressor {
 public:
  enum class Status : uint8_t { within_stream, between_streams, damaged };

  explicit Decompressor(Compression compression);
  /// Decompresses some of `from` to `into`, and advances both spans past the bytes used.
  Status step(std::span<uint8_t>& from, std::span<uint8_t>& into);

 private:
  std::shared_ptr<arrow::util::Decompressor> stream_;
};

}  // namespace pinpoly
