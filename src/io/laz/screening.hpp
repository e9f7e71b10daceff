// Checks for damage that LASzip would crash on, or not notice. They throw Damage.
#pragma once

#include "io/laz/scheme.hpp"

namespace pinpoly::laz {

/// Looks for two patterns that no encoder writes and that crash LASzip, in a whole chunk.
void screen_chunk(ByteView chunk, const RecordLayout& layout);
/// For a piece of a long stream in formats 0 to 5. `first` if it starts with the raw record.
void screen_piece(ByteView piece, bool first, const RecordLayout& layout);

/// LASzip does not say whether a layer had bytes left over, as a damaged one often has. This finds
/// out by decoding the chunk again with that layer cut short, so keep it for chunks that look
/// wrong.
void check_layer_ends(ByteView chunk, size_t layer, const Scheme& scheme,
                      const RecordLayout& layout);

}  // namespace pinpoly::laz
