#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "io/file/descriptor.hpp"
#include "support/bytes.hpp"

struct z_stream_s;

namespace pinpoly {

/// Reads a file or a pipe from start to end, and inflates it if it is gzip.
class InputStream {
 public:
  /// "-" is standard input.
  explicit InputStream(const std::string& path);

  const std::string& name() const noexcept { return name_; }
  /// Fills `into` unless the input ends first, and returns the number of bytes.
  size_t read(std::span<uint8_t> into);
  /// The stored size, which a pipe lacks.
  std::optional<uint64_t> size() const noexcept { return size_; }
  /// How many stored bytes have been turned into output.
  uint64_t position() const noexcept { return position_ - pending_.size(); }

 private:
  struct EndInflate {
    void operator()(z_stream_s* stream) const noexcept;
  };

  size_t read_stored(std::span<uint8_t> into);
  size_t inflate_into(std::span<uint8_t> into);
  void refill();

  std::string name_;
  Descriptor file_;
  std::optional<uint64_t> size_;
  uint64_t position_ = 0;
  Bytes stored_;
  std::span<uint8_t> pending_;  ///< The part of `stored_` not yet used.
  std::unique_ptr<z_stream_s, EndInflate> gzip_;
  bool within_member_ = false;
};

}  // namespace pinpoly
