#include "io/laz/screening.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "io/laz/codec.hpp"
#include "io/laz/damage.hpp"
#include "io/laz/layers.hpp"

namespace pinpoly::laz {
namespace {

/// Four FF bytes are outside the coder's range, and make LASzip read past the end of its tables.
void check_start(ByteView stream) {
  if (text_of(stream).starts_with("\xFF\xFF\xFF\xFF"))
    throw Damage("a stream starts with bytes that no encoder writes");
}

/// A run of FF, as erased flash memory leaves, can decode as a model's last symbol over and over.
/// For GPS time that symbol means "try another sequence", and LASzip overflows its stack. An
/// encoder never repeats that symbol, so a valid stream has such a run with a chance of 2^-256.
void check_times(ByteView stream) {
  static const std::string kRun(32, '\xFF');
  if (text_of(stream).find(kRun) != std::string_view::npos)
    throw Damage("it holds a run of FF bytes that no encoder writes");
}

}  // namespace

void screen_piece(ByteView piece, bool first, const RecordLayout& layout) {
  if (first) {
    piece = piece.subspan(std::min(layout.size, piece.size()));
    check_start(piece);
  }
  if (layout.format.time != 0) check_times(piece);
}

void screen_chunk(ByteView chunk, const RecordLayout& layout) {
  if (!layout.format.extended()) return screen_piece(chunk, true, layout);
  const std::vector<ByteView> layers = LayeredChunk::parse(chunk, layout).layers;
  std::ranges::for_each(layers, check_start);
  check_times(layers[kTimeLayer]);
}

void check_layer_ends(ByteView chunk, size_t layer, const Scheme& scheme,
                      const RecordLayout& layout) {
  LayeredChunk parts = LayeredChunk::parse(chunk, layout);
  ByteView& bytes = parts.layers[layer];
  if (bytes.size() <= size_t{2} * kMaxLayerPadding) return;
  bytes = bytes.first(bytes.size() - kMaxLayerPadding);
  Bytes shortened;
  parts.write(shortened);
  Fields fields{{}, false};
  fields.layers.put(layer);
  try {
    Decoder decoder(scheme, layout, fields,
                    [rest = ByteView(shortened)]() mutable { return std::exchange(rest, {}); });
    Bytes record(layout.size);
    for (uint32_t i = 0; i < parts.points; ++i) decoder.read(record);
  } catch (const Damage&) {
    return;  // The decoder needed the removed bytes, so the layer had none left over.
  }
  throw Damage("its points end before a layer's bytes do");
}

}  // namespace pinpoly::laz
