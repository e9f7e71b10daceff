#include "terrain/block_cache.hpp"

#include <ranges>

namespace pinpoly::terrain {

std::shared_ptr<BlockCache::Block> BlockCache::open(CellIndex key, bool create) {
  const std::scoped_lock lock(mutex_);
  if (!create && !entries_.contains(key)) return nullptr;
  Entry& entry = entries_[key];
  if (entry.block) return entry.block;
  evict();
  auto block = std::make_shared<Block>();
  block->bytes.resize(block_bytes());
  if (!entry.uniform.empty()) {
    for (size_t at = 0; at < block_bytes(); at += cell_bytes_)
      std::ranges::copy(entry.uniform, &block->bytes[at]);
  } else if (entry.offset && file_) {
    file_->read_at(*entry.offset, block->bytes);
  } else {
    start_(key, block->bytes.data());
  }
  in_memory_.push_back(&entry);
  return entry.block = std::move(block);
}

void BlockCache::evict() {
  for (size_t left = in_memory_.size(); left > 0 && in_memory_.size() * block_bytes() >= budget_;
       --left) {
    Entry* oldest = in_memory_.front();
    if (oldest->block.use_count() > 1) {
      in_memory_.push_back(oldest);
    } else {
      spill(*oldest);
      oldest->block.reset();
    }
    in_memory_.pop_front();
  }
}

void BlockCache::spill(Entry& entry) {
  const std::scoped_lock lock(entry.block->mutex);
  if (!entry.block->changed) return;
  const ByteView bytes = entry.block->bytes;
  entry.uniform.clear();
  if (std::ranges::equal(bytes.subspan(cell_bytes_), bytes.first(bytes.size() - cell_bytes_)))
    return append_bytes(entry.uniform, bytes.first(cell_bytes_));
  // The file is never published, so it is deleted with this object.
  if (!file_) file_.emplace(OutputFile::Scratch{"a grid in the temporary folder"});
  if (!entry.offset) entry.offset = file_->reserve(bytes.size());
  file_->write_at(*entry.offset, bytes);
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
