#include "io/file/compression.hpp"

#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

namespace pinpoly {
namespace {

constexpr int kGzipWindow = 16 + MAX_WBITS;
/// Either codec's quickest level that still compresses text well.
constexpr int kLevel = 3;

void point_at(z_stream& stream, std::span<uint8_t> from, std::span<uint8_t> into) {
  stream.next_in = from.data();
  stream.avail_in = static_cast<uInt>(std::min<size_t>(from.size(), UINT32_MAX));
  stream.next_out = into.data();
  stream.avail_out = static_cast<uInt>(std::min<size_t>(into.size(), UINT32_MAX));
}

class Gunzip final : public Decompressor {
 public:
  Gunzip() {
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&stream_); }

  Status step(std::span<uint8_t>& from, std::span<uint8_t>& into) override {
    point_at(stream_, from, into);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    from = from.subspan(stream_.next_in - from.data());
    into = into.subspan(stream_.next_out - into.data());
    if (status == Z_STREAM_END && inflateReset(&stream_) == Z_OK) return Status::between_streams;
    return status == Z_OK || status == Z_BUF_ERROR ? Status::within_stream : Status::damaged;
  }

 private:
  z_stream stream_{};
};

class Unzstd final : public Decompressor {
 public:
  Unzstd() {
    if (stream_ == nullptr) throw std::bad_alloc();
  }
  ~Unzstd() override { ZSTD_freeDStream(stream_); }

  Status step(std::span<uint8_t>& from, std::span<uint8_t>& into) override {
    ZSTD_inBuffer in{from.data(), from.size(), 0};
    ZSTD_outBuffer out{into.data(), into.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_, &out, &in);
    from = from.subspan(in.pos);
    into = into.subspan(out.pos);
    if (ZSTD_isError(status) != 0) return Status::damaged;
    return status == 0 ? Status::between_streams : Status::within_stream;
  }

 private:
  ZSTD_DStream* stream_ = ZSTD_createDStream();
};

Bytes gzipped(Bytes& bytes) {
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&deflateEnd)> end(&stream, deflateEnd);
  Bytes packed(deflateBound(&stream, bytes.size()));
  point_at(stream, bytes, packed);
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

std::unique_ptr<Decompressor> Decompressor::make(Compression compression) {
  if (compression == Compression::gzip) return std::make_unique<Gunzip>();
  return compression == Compression::zstd ? std::make_unique<Unzstd>() : nullptr;
}

}  // namespace pinpoly
