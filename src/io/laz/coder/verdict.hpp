#pragma once

#include "io/laz/coder/streams.hpp"

namespace pinpoly::laz {

/// LAZ has no checksum, but damage almost always throws a Reader off the Writer's last byte.
enum class Verdict : uint8_t { sound, refused, too_short, too_long };

/// `spare` is how many bytes an encoder may have left after the stream.
template <class Team>
PINPOLY_INLINE Verdict verdict_on(const Reader<Team>& reader, uint32_t size,
                                  uint32_t spare) noexcept {
  if (reader.refused()) return Verdict::refused;
  if (reader.bytes_read() > size) return Verdict::too_short;
  return reader.bytes_read() + spare < size ? Verdict::too_long : Verdict::sound;
}

/// More than any encoder pads a layer with.
constexpr uint32_t kSpareInLayer = 8;

}  // namespace pinpoly::laz
