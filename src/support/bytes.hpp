// Unaligned little-endian fields, as file formats store them.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pinpoly {

static_assert(std::endian::native == std::endian::little);

/// Makes `resize` leave new elements uninitialised, for buffers that are about to be overwritten.
template <class T>
struct UninitializedAllocator : std::allocator<T> {
  template <class U>
  void construct(U* /*unused*/) noexcept {}
};

template <class T>
using Buffer = std::vector<T, UninitializedAllocator<T>>;
using Bytes = Buffer<uint8_t>;
using ByteView = std::span<const uint8_t>;

template <class T>
T load(const uint8_t* at) noexcept {
  T value;
  std::memcpy(&value, at, sizeof value);
  return value;
}

template <class T>
void store(uint8_t* at, T value) noexcept {
  std::memcpy(at, &value, sizeof value);
}

inline void append_bytes(Bytes& to, ByteView bytes) {
  if (bytes.empty()) return;
  to.resize(to.size() + bytes.size());
  std::memcpy(to.data() + to.size() - bytes.size(), bytes.data(), bytes.size());
}

template <class T>
void append(Bytes& to, T value) {
  to.resize(to.size() + sizeof value);
  store(to.data() + to.size() - sizeof value, value);
}

inline ByteView bytes_of(std::string_view text) noexcept {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(ByteView bytes) noexcept {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

/// Returns the text in a field that is padded with zeros.
inline std::string padded_text(ByteView field) {
  const std::string_view text = text_of(field);
  return std::string(text.substr(0, text.find('\0')));
}

}  // namespace pinpoly
