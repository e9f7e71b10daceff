#include "terrain/block_cache.hpp"

#include <ranges>

namespace pinpoly::terrain {

std::shared_ptr<BlockCache::Block> BlockCache::open(CellIndex key, bool create) {
  std::unique_lock lock(mutex_);
  if (!create && !entries_.contains(key)) return nullptr;
  Entry& entry = entries_[key];
  const bool is_new = !entry.block;
  if (is_new) {
    entry.block = std::make_shared<Block>();
    in_memory_.push_back(&entry);
  }
  std::shared_ptr<Block> block = entry.block;
  lock.unlock();
  if (is_new) evict();
  load(key, entry, *block);
  return block;
}

/// Does nothing if another thread has loaded the block.
void BlockCache::load(CellIndex key, const Entry& entry, Block& block) {
  const std::scoped_lock lock(block.mutex);
  if (!block.bytes.empty()) return;
  Bytes bytes(block_bytes());
  if (!entry.uniform.empty()) {
    for (size_t at = 0; at < block_bytes(); at += cell_bytes_)
      std::ranges::copy(entry.uniform, &bytes[at]);
  } else if (entry.offset) {
    file_.value().read_at(*entry.offset, bytes);
  } else {
    start_(key, bytes.data());
  }
  block.bytes = std::move(bytes);
}

void BlockCache::evict() {
  std::unique_lock lock(mutex_);
  for (size_t left = in_memory_.size(); left > 0 && in_memory_.size() * block_bytes() > budget_;
       --left) {
    Entry& oldest = *in_memory_.front();
    in_memory_.pop_front();
    const std::shared_ptr<Block> block = oldest.block;
    const auto is_unused = [&] { return block.use_count() == 2; };
    if (is_unused()) {
      lock.unlock();
      spill(oldest, *block);
      lock.lock();
    }
    // Another thread may have opened or changed the block meanwhile.
    const auto is_saved = [&] {
      const std::scoped_lock own(block->mutex);
      return !block->changed;
    };
    is_unused() && is_saved() ? oldest.block.reset() : in_memory_.push_back(&oldest);
  }
}

void BlockCache::spill(Entry& entry, Block& block) {
  const std::scoped_lock lock(block.mutex);
  if (!block.changed) return;
  const ByteView bytes = block.bytes;
  entry.uniform.clear();
  if (std::ranges::equal(bytes.subspan(cell_bytes_), bytes.first(bytes.size() - cell_bytes_))) {
    append_bytes(entry.uniform, bytes.first(cell_bytes_));
  } else {
    if (!entry.offset) {
      const std::scoped_lock reserving(file_mutex_);
      // The file is never published, so it is deleted with this object.
      if (!file_) file_.emplace(OutputFile::Scratch{"a grid in the temporary folder"});
      entry.offset = file_->reserve(bytes.size());
    }
    file_.value().write_at(*entry.offset, bytes);
  }
  block.changed = false;
}

std::vector<CellIndex> BlockCache::keys() const {
  const std::scoped_lock lock(mutex_);
  const auto all = std::views::keys(entries_);
  return {all.begin(), all.end()};
}

bool BlockCache::has(CellIndex key) const {
  const std::scoped_lock lock(mutex_);
  return entries_.contains(key);
}

size_t BlockCache::count() const {
  const std::scoped_lock lock(mutex_);
  return entries_.size();
}

}  // namespace pinpoly::terrain
