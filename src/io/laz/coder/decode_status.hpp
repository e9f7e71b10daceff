#pragma once

#include "io/laz/coder/streams.hpp"

namespace pinpoly::laz {

/// LAZ has no checksum, but damage almost always makes a Reader end on the wrong byte.
enum class DecodeStatus : uint8_t { ok, invalid, too_short, too_long };

/// `spare` is how many bytes an encoder may have left after the stream.
template <class Team>
PINPOLY_INLINE DecodeStatus status_of(const Reader<Team>& reader, uint32_t size,
                                      uint32_t spare) noexcept {
  if (reader.invalid()) return DecodeStatus::invalid;
  if (reader.bytes_read() > size) return DecodeStatus::too_short;
  return reader.bytes_read() + spare < size ? DecodeStatus::too_long : DecodeStatus::ok;
}

/// More than any encoder pads a layer with.
constexpr uint32_t kMaxLayerPadding = 8;

}  // namespace pinpoly::laz
