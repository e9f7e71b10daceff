#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "io/file/output_file.hpp"
#include "terrain/window.hpp"

namespace pinpoly::terrain {

/// Stores the blocks of a sparse grid as bytes. Blocks beyond a memory budget are spilled to a
/// file in the temporary folder. Thread-safe, and threads read and write that file side by side.
class BlockCache {
 public:
  static constexpr int64_t kSide = 128;  ///< A power of two.

  struct Block {
    std::mutex mutex;
    Bytes bytes;  ///< Empty until it is loaded.
    bool changed = false;
  };
  /// Fills a new block. It is called again for a block that was evicted unchanged, and on any
  /// thread.
  using Start = std::function<void(CellIndex key, uint8_t* bytes)>;

  BlockCache(size_t cell_bytes, size_t budget, Start start)
      : cell_bytes_(cell_bytes), budget_(budget), start_(std::move(start)) {}

  /// The block stays in memory while the pointer lives. Null if it is absent and `create` is false.
  std::shared_ptr<Block> open(CellIndex key, bool create);
  std::vector<CellIndex> keys() const;
  size_t count() const;
  bool has(CellIndex key) const;

 private:
  struct Entry {
    std::shared_ptr<Block> block;
    // The block's mutex guards these two.
    std::optional<uint64_t> offset;  ///< In the spill file.
    Bytes uniform;                   ///< The one value of an evicted constant block.
  };

  size_t block_bytes() const noexcept { return cell_bytes_ * kSide * kSide; }
  void load(CellIndex key, const Entry& entry, Block& block);
  void evict();
  void spill(Entry& entry, Block& block);

  size_t cell_bytes_;
  size_t budget_;
  Start start_;
  mutable std::mutex mutex_;  ///< Guards the next two.
  std::map<CellIndex, Entry> entries_;
  std::deque<Entry*> in_memory_;  ///< The oldest first.
  std::mutex file_mutex_;         ///< For creating the file, and for reserving room in it.
  std::optional<OutputFile> file_;
};

}  // namespace pinpoly::terrain
