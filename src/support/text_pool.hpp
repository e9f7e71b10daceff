#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace pinpoly {

/// Numbers distinct texts from 0, in about 25 bytes each beyond their own.
class TextPool {
 public:
  /// Adds the text if it is new.
  uint32_t number(std::string_view text);

  size_t size() const noexcept { return starts_.size() - 1; }
  std::string_view operator[](size_t number) const noexcept {
    return std::string_view(letters_).substr(starts_[number],
                                             starts_[number + 1] - starts_[number]);
  }

 private:
  struct Slot {
    uint32_t hash = 0;  ///< Spares a look at the texts, which would miss the cache.
    uint32_t end = 0;   ///< The number plus one, or 0 if the slot is free.
  };

  void grow();

  std::string letters_;
  std::vector<uint64_t> starts_{0};
  std::vector<Slot> slots_ = std::vector<Slot>(16);
};

}  // namespace pinpoly
