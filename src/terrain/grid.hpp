#pragma once

#include <cmath>

#include "geometry/point.hpp"
#include "terrain/block_cache.hpp"
#include "terrain/interpolate.hpp"

namespace pinpoly::terrain {

/// An unbounded sparse grid. Only blocks in use take memory, so an outlier costs one block.
/// Thread-safe.
template <class T>
class Grid {
 public:
  static constexpr int64_t kSide = BlockCache::kSide;
  using Load = std::function<void(const Window&, T*)>;

  Grid(T blank, size_t budget)
      : blank_(blank), blocks_(sizeof(T), budget, [blank](CellIndex, uint8_t* bytes) {
          std::fill_n(reinterpret_cast<T*>(bytes), kSide * kSide, blank);
        }) {}
  /// A grid that reads the cells of `extent` on demand, by calling `load` for each block.
  Grid(T blank, size_t budget, const Window& extent, Load load)
      : blank_(blank),
        loadable_(extent),
        blocks_(sizeof(T), budget, [load = std::move(load)](CellIndex key, uint8_t* bytes) {
          load(Window::of(key, kSide), reinterpret_cast<T*>(bytes));
        }) {}

  /// Caches the block of the last cell, since the next cell is usually near. For one thread.
  class Cursor {
   public:
    explicit Cursor(Grid& grid) noexcept : grid_(&grid) {}

    /// No thread may be writing to the grid.
    T read(CellIndex cell) {
      if (!window_.holds(cell)) move_to(cell, false);
      return block_ ? at(cell) : grid_->blank_;
    }
    /// Locks the cell's block until the cursor moves to another block or is destroyed.
    T& edit(CellIndex cell) {
      if (!window_.holds(cell)) {
        lock_ = {};
        move_to(cell, true);
        lock_ = std::unique_lock(block_->mutex);
        block_->changed = true;
      }
      return at(cell);
    }

   private:
    void move_to(CellIndex cell, bool create) {
      window_ = Window::of(cell.over(kSide), kSide);
      block_ = grid_->blocks_.open(cell.over(kSide),
                                   create || !window_.within(grid_->loadable_).empty());
    }
    T& at(CellIndex cell) const noexcept { return *cell_in(*block_, window_, cell); }

    Grid* grid_;
    Window window_;
    std::shared_ptr<BlockCache::Block> block_;
    std::unique_lock<std::mutex> lock_;
  };

  Patch<T> read(const Window& window) {
    Patch<T> patch(window, blank_);
    for_each_row(window, false, [&](T* own, CellIndex first, int64_t count) {
      std::copy_n(own, count, &patch[first]);
    });
    return patch;
  }
  void write(const Patch<T>& patch, const Window& part) {
    for_each_row(part, true, [&](T* own, CellIndex first, int64_t count) {
      std::copy_n(&patch[first], count, own);
    });
  }
  const BlockCache& blocks() const noexcept { return blocks_; }

 private:
  static T* cell_in(BlockCache::Block& block, const Window& window, CellIndex cell) noexcept {
    return reinterpret_cast<T*>(block.bytes.data()) + (cell.y - window.from.y) * kSide +
           (cell.x - window.from.x);
  }

  template <class Copy>
  void for_each_row(const Window& window, bool writes, Copy copy) {
    for (const CellIndex key : window.squares(kSide)) {
      const auto block = blocks_.open(key, writes);
      if (!block) continue;
      const std::scoped_lock lock(block->mutex);
      block->changed |= writes;
      const Window whole = Window::of(key, kSide);
      const Window part = whole.within(window);
      for (CellIndex first = part.from; first.y < part.to.y; ++first.y)
        copy(cell_in(*block, whole, first), first, part.width());
    }
  }

  T blank_;
  Window loadable_;
  BlockCache blocks_;
};

}  // namespace pinpoly::terrain
