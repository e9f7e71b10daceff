#pragma once

#include <cstdint>
#include <string_view>

namespace pinpoly {

/// FNV-1a, with its high bits mixed into the low ones. Shard assignments and stored states depend
/// on this hash, so it must never change.
constexpr uint64_t stable_hash(std::string_view text) noexcept {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char c : text) hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001B3;
  hash = (hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93;
  return hash ^ (hash >> 32);
}

}  // namespace pinpoly
