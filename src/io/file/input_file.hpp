#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>

#include "io/file/descriptor.hpp"
#include "support/bytes.hpp"
#include "support/interface.hpp"

namespace pinpoly {

/// Bytes that can be read at any offset, from any number of threads.
class RandomInput : public Interface {
 public:
  /// For messages.
  virtual const std::string& name() const noexcept = 0;
  virtual uint64_t size() const noexcept = 0;

  /// Hints that most of the input will be read, roughly in order.
  virtual void expect_scan() const noexcept {}

  /// Fills `into`, or throws.
  void read(uint64_t offset, std::span<uint8_t> into) const;
  /// Throws before it allocates if the range lies outside the input.
  Bytes read(uint64_t offset, uint64_t count) const;
  bool holds(uint64_t offset, uint64_t count) const noexcept {
    return offset <= size() && count <= size() - offset;
  }

 private:
  void require(uint64_t offset, uint64_t count) const;
  virtual void read_within(uint64_t offset, std::span<uint8_t> into) const = 0;
};

/// A view of bytes in memory, which must outlive this object.
class MemoryInput final : public RandomInput {
 public:
  explicit MemoryInput(ByteView bytes) : bytes_(bytes) {}

  const std::string& name() const noexcept override { return name_; }
  uint64_t size() const noexcept override { return bytes_.size(); }

 private:
  void read_within(uint64_t offset, std::span<uint8_t> into) const override {
    std::ranges::copy(bytes_.subspan(offset, into.size()), into.begin());
  }

  std::string name_ = "memory";
  ByteView bytes_;
};

/// A regular file, or a remote one.
class InputFile final : public RandomInput {
 public:
  explicit InputFile(std::string path);

  const std::string& name() const noexcept override { return path_; }
  uint64_t size() const noexcept override { return size_; }
  void expect_scan() const noexcept override;

 private:
  void read_within(uint64_t offset, std::span<uint8_t> into) const override;

  std::string path_;
  Descriptor file_;
  std::unique_ptr<RandomInput> remote_;
  uint64_t size_ = 0;
};

}  // namespace pinpoly
