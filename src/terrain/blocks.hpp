#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "io/file/output_file.hpp"
#include "terrain/window.hpp"

namespace pinpoly::terrain {

/// The squares of a grid that are in use, as bytes. Those beyond a budget wait in the temporary
/// folder. Thread-safe.
class BlockCache {
 public:
  static constexpr int64_t kSide = 128;

  struct Block {
    std::mutex mutex;
    Bytes bytes;
    bool changed = false;
  };
  /// Gives a block its first contents, and again if it is dropped unchanged.
  using Start = std::function<void(CellIndex key, uint8_t* bytes)>;

  BlockCache(size_t cell_bytes, size_t budget, Start start)
      : cell_bytes_(cell_bytes), budget_(budget), start_(std::move(start)) {}

  /// It stays in memory while the result lives. Without `create`, null if it is not in use.
  std::shared_ptr<Block> open(CellIndex key, bool create);
  std::vector<CellIndex> keys() const;
  size_t count() const;
  bool has(CellIndex key) const;

 private:
  struct Entry {
    std::shared_ptr<Block> block;
    std::optional<uint64_t> offset;  ///< In the file.
    Bytes uniform;                   ///< Stands for it, if all its cells are this one.
  };

  size_t block_bytes() const noexcept { return cell_bytes_ * kSide * kSide; }
  void evict();
  void spill(Entry& entry);

  size_t cell_bytes_;
  size_t budget_;
  Start start_;
  mutable std::mutex mutex_;
  std::map<CellIndex, Entry> entries_;
  std::deque<Entry*> in_memory_;  ///< The oldest first.
  std::optional<OutputFile> file_;
};

}  // namespace pinpoly::terrain
