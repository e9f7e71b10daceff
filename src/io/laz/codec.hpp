// LASzip, made to work on one chunk of raw records at a time. Each object has its own handle, so
// threads share nothing.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "geometry/point.hpp"
#include "io/laz/scheme.hpp"

namespace pinpoly::laz {

/// What to decode in point formats 6 to 10 besides X, Y, the returns and the channel. The older
/// formats always decode everything.
struct Fields {
  LayerSet layers = LayerSet::all();
  /// Into raw records. Otherwise only heights and labels can be decoded, into arrays of their own.
  bool records = true;
};

/// Decodes records in order. All methods throw Damage.
class Decoder {
 public:
  /// Returns the next compressed bytes, which stay valid until the next call, or none at the end.
  using Supply = std::function<ByteView()>;

  /// `supply` starts at a chunk, and further chunks of `scheme.chunk_size` points may follow.
  Decoder(const Scheme& scheme, const RecordLayout& layout, Fields fields, Supply supply);
  ~Decoder();

  /// Fills `records`, whose size must be a multiple of the record size.
  void read(std::span<uint8_t> records);
  /// For formats 6 to 10. A label or height that `fields` left out has an unspecified value.
  void read(std::span<IntPoint> points, Labels* labels, int32_t* heights);
  uint64_t bytes_read() const noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Compresses one or more records as one chunk of `Scheme::usual(layout)`.
void encode_with_laszip(const RecordLayout& layout, ByteView records, Bytes& out);

}  // namespace pinpoly::laz
