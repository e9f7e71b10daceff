// Checks for damage that LASzip would crash on, or not notice. They throw Damage.
#pragma once

#include "io/laz/scheme.hpp"

namespace pinpoly::laz {

/// Looks for two patterns that no encoder writes and that crash LASzip, in a whole chunk.
void screen_chunk(ByteView chunk, const RecordLayout& layout);
/// Screens a piece of a long stream in formats 0 to 5. `first` if it starts with the raw record.
void screen_piece(ByteView piece, bool first, const RecordLayout& layout);

/// Throws if a layer has bytes left over, as a damaged one often has. LASzip does not report that,
/// so this decodes the chunk again with the layer cut short. Use it only on suspect chunks.
void check_layer_ends(ByteView chunk, size_t layer, const Scheme& scheme,
                      const RecordLayout& layout);

}  // namespace pinpoly::laz
