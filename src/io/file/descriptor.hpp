#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <span>
#include <string>
#include <utility>

namespace pinpoly {

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int get() const noexcept { return number_; }
  bool is_open() const noexcept { return number_ >= 0; }

 private:
  int number_;
};

/// Opens a file, or standard input for "-", and describes it in `status`. Refuses a folder.
Descriptor open_for_reading(const std::string& path, struct stat& status);

/// Fills `into`, or throws. Thread-safe.
void read_fully(const Descriptor& file, const std::string& name, uint64_t offset,
                std::span<uint8_t> into);

[[noreturn]] void refuse_shrunk(const std::string& name, uint64_t offset);

/// The message for the current `errno`.
std::string system_error_text();

}  // namespace pinpoly
