#pragma once

#include <mutex>
#include <unordered_map>

#include "support/bytes.hpp"

namespace pinpoly {

/// Keeps decoded chunks from one scan for the next, up to a number of bytes. A chunk is found by
/// its compressed bytes, so a file that changes between the scans is decoded again. Thread-safe.
class DecodedChunks {
 public:
  explicit DecodedChunks(size_t budget) noexcept : room_(budget) {}

  void keep(ByteView stored, const Bytes& records) {
    const std::scoped_lock lock(mutex_);
    if (stored.size() + records.size() > room_) return;
    room_ -= stored.size() + records.size();
    chunks_.emplace(text_of(stored), records);
  }
  /// Call after the first scan. Nothing is kept from then on.
  void close() noexcept { room_ = 0; }
  /// Fills `records`, which has the right size, if the chunk was kept. Returns whether it was.
  bool take(ByteView stored, Bytes& records) {
    const std::string key(text_of(stored));
    const std::scoped_lock lock(mutex_);
    auto kept = chunks_.extract(key);
    if (!kept || kept.mapped().size() != records.size()) return false;
    records.swap(kept.mapped());
    return true;
  }

 private:
  std::mutex mutex_;
  size_t room_;
  std::unordered_map<std::string, Bytes> chunks_;
};

}  // namespace pinpoly
