// Codes whole chunks with pinpoly's own coder, on the calling thread. It writes the same bytes as
// LASzip in less time, and checks that every layer ends where it should.
#pragma once

#include <span>

#include "io/laz/codec.hpp"

namespace pinpoly::laz {

/// True for point formats 0 to 3 and 6 to 8, in the item versions that current writers use.
bool own_codec_covers(const Scheme& scheme, const RecordLayout& layout) noexcept;

// These throw Damage, and are safe on any bytes.

/// Fills `records`, whose size must be a multiple of the record size.
void decode_records(ByteView chunk, const Scheme& scheme, const RecordLayout& layout,
                    std::span<uint8_t> records);
/// For formats 6 to 8. A label or height that `fields` left out has an unspecified value.
void decode_layers(ByteView chunk, const RecordLayout& layout, Fields fields,
                   std::span<IntPoint> points, Labels* labels, int32_t* heights);

/// Compresses one or more records as one chunk of `Scheme::usual(layout)`, with LASzip if need be.
void encode_chunk(const RecordLayout& layout, ByteView records, Bytes& out);

// Each of these returns one layer, with the same bytes as in a full encoding of the chunk. `labels`
// has an entry for each point, the first included, or is empty if the field is constant.
Bytes encode_class_layer(std::span<const Labels> labels);
Bytes encode_flag_layer(std::span<const Labels> labels);
/// `version` is that of the scheme's items.
Bytes encode_byte_layer(std::span<const Labels> labels, ByteView values, uint16_t version);

}  // namespace pinpoly::laz
