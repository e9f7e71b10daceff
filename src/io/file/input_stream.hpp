#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "io/file/compression.hpp"
#include "io/file/input_file.hpp"

namespace pinpoly {

/// Reads a file or a pipe from start to end, and decompresses it if it is gzip or Zstandard.
class InputStream {
 public:
  /// "-" is standard input.
  explicit InputStream(const std::string& path, bool decompresses = true);

  static std::string name_for(const std::string& path) {
    return path == "-" ? "standard input" : path;
  }
  const std::string& name() const noexcept { return name_; }
  /// The first bytes that `read` gives: 256, unless the input is shorter.
  std::string_view start() const noexcept { return text_of(start_); }
  /// The same without a UTF-8 byte order mark.
  std::string_view text_start() const noexcept;
  /// The whole input, without that mark. Call it in place of `read`.
  std::string read_text();
  /// Fills `into` unless the input ends first, and returns the number of bytes.
  size_t read(std::span<uint8_t> into);
  bool compressed() const noexcept { return decompressor_.has_value(); }
  /// The file's size before decompression, or nullopt for a pipe.
  std::optional<uint64_t> size() const noexcept { return size_; }
  /// The fraction of `size()` that has been read.
  std::optional<double> progress() const noexcept;

 private:
  size_t read_stored(std::span<uint8_t> into);
  size_t decompress(std::span<uint8_t> into);
  void refill();

  std::string name_;
  Descriptor file_;
  std::unique_ptr<RandomInput> remote_;
  std::optional<uint64_t> size_;
  uint64_t position_ = 0;
  Bytes stored_;
  std::span<uint8_t> pending_;  ///< The part of `stored_` not yet used.
  Bytes start_;
  std::span<uint8_t> unread_start_;
  std::optional<Decompressor> decompressor_;
  Decompressor::Status status_ = Decompressor::Status::between_streams;
};

}  // namespace pinpoly
