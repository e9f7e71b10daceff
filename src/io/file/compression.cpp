#include "io/file/compression.hpp"

#include <arrow/util/compression.h>
#include <zlib.h>
#include <zstd.h>

#include <new>

namespace pinpoly {
namespace {

constexpr int kGzipWindow = 16 + MAX_WBITS;
/// Either codec's quickest level that still compresses text well.
constexpr int kLevel = 3;

Bytes gzipped(Bytes& bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> end(&stream, deflateEnd);
  Bytes packed(deflateBound(&stream, bytes.size()));
  stream.next_in = bytes.data();
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = packed.data();
  stream.avail_out = static_cast<uInt>(packed.size());
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END || stream.total_in != bytes.size())
    throw std::bad_alloc();
  packed.resize(stream.total_out);
  return packed;
}

}  // namespace

Compression compression_of(ByteView start) noexcept {
  const std::string_view text = text_of(start);
  if (text.starts_with("\x1F\x8B")) return Compression::gzip;
  // pzstd starts with a skippable frame.
  const bool zstd = text.starts_with("\x28\xB5\x2F\xFD") || text.starts_with("\x50\x2A\x4D\x18");
  return zstd ? Compression::zstd : Compression::none;
}

void compress(Compression compression, Bytes& bytes) {
  if (compression == Compression::gzip) bytes = gzipped(bytes);
  if (compression != Compression::zstd) return;
  Bytes packed(ZSTD_compressBound(bytes.size()));
  const size_t size =
      ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();
  packed.resize(size);
  bytes.swap(packed);
}

Decompressor::Decompressor(Compression compression) {
  const auto kind =
      compression == Compression::gzip ? arrow::Compression::GZIP : arrow::Compression::ZSTD;
  stream_ = arrow::util::Codec::Create(kind).ValueOrDie()->MakeDecompressor().ValueOrDie();
}

Decompressor::Status Decompressor::step(std::span<uint8_t>& from, std::span<uint8_t>& into) {
  const auto done =
      stream_->Decompress(std::ssize(from), from.data(), std::ssize(into), into.data());
  if (!done.ok()) return Status::damaged;
  from = from.subspan(done->bytes_read);
  into = into.subspan(done->bytes_written);
  return stream_->IsFinished() && stream_->Reset().ok() ? Status::between_streams
                                                        : Status::within_stream;
}

}  // namespace pinpoly
