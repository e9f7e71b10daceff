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
  /// A grid that reads the cells of `extent` on demand, by calling `load` for each block, on one
  /// thread at a time.
  Grid(T blank, size_t budget, const Window& extent, Load load)
      : blank_(blank),
        loadable_(extent),
        blocks_(sizeof(T), budget,
                [load = std::move(load), mutex = std::make_shared<std::mutex>()](CellIndex key,
                                                                                 uint8_t* bytes) {
                  const std::scoped_lock lock(*mutex);
                  load(Window::of(key, kSide), reinterpret_cast<T*>(bytes));
                }) {}

  /// Reads cells, for one thread. It keeps the blocks of the last cells, since the next cell is
  /// usually near. No thread may be writing to the grid.
  class Cursor {
   public:
    explicit Cursor(Grid& grid) noexcept : grid_(&grid) {}

    T read(CellIndex cell) {
      const T* found = find(cell);
      return found != nullptr ? *found : grid_->blank_;
    }
    /// Two rows of two cells.
    std::array<T, 4> read_square(CellIndex first) {
      const auto [x, y] = first;
      const bool in_one_block = (x + 1) % kSide != 0 && (y + 1) % kSide != 0;
      if (const T* at = in_one_block ? find(first) : nullptr)
        return {at[0], at[1], at[kSide], at[kSide + 1]};
      return {read(first), read({x + 1, y}), read({x, y + 1}), read({x + 1, y + 1})};
    }

   private:
    struct Open {
      Window window;
      std::shared_ptr<BlockCache::Block> block;
    };

    const T* find(CellIndex cell) {
      // The four blocks around any corner have different places.
      Open& open = open_[((cell.x & kSide) + 2 * (cell.y & kSide)) / kSide];
      if (!open.window.holds(cell)) replace(open, cell.over(kSide));
      return open.block ? cells_of(*open.block) + place_of(cell) : nullptr;
    }
    PINPOLY_NOINLINE void replace(Open& open, CellIndex key) {
      open.window = Window::of(key, kSide);
      open.block = grid_->blocks_.open(key, !open.window.within(grid_->loadable_).empty());
    }

    Grid* grid_;
    std::array<Open, 4> open_;
  };

  /// Collects one thread's changes to cells, so that it locks each block once, and briefly.
  /// `Combine()(cell, value)` makes a change, and their order must not matter.
  template <class Combine>
  class Updates {
   public:
    void add(CellIndex cell, T value) {
      if (!window_.holds(cell)) {
        window_ = Window::of(cell.over(kSide), kSide);
        current_ = &by_block_[cell.over(kSide)];
      }
      current_->emplace_back(place_of(cell), value);
    }

    /// Calls `check` before each block, which may be a new one.
    void apply(Grid& grid, const std::function<void()>& check) const {
      for (const auto& [key, changes] : by_block_) {
        check();
        const auto block = grid.blocks_.open(key, true);
        const std::scoped_lock lock(block->mutex);
        block->changed = true;
        for (const auto& [place, value] : changes) Combine()(cells_of(*block)[place], value);
      }
    }

   private:
    using Changes = std::vector<std::pair<uint32_t, T>>;

    std::map<CellIndex, Changes> by_block_;
    Window window_;
    Changes* current_ = nullptr;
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
  static T* cells_of(BlockCache::Block& block) noexcept {
    return reinterpret_cast<T*>(block.bytes.data());
  }
  static uint32_t place_of(CellIndex cell) noexcept {
    return static_cast<uint32_t>((cell.y & (kSide - 1)) * kSide + (cell.x & (kSide - 1)));
  }

  template <class Copy>
  void for_each_row(const Window& window, bool writes, Copy copy) {
    for (const CellIndex key : window.squares(kSide)) {
      const auto block = blocks_.open(key, writes);
      if (!block) continue;
      const std::scoped_lock lock(block->mutex);
      block->changed |= writes;
      const Window part = Window::of(key, kSide).within(window);
      for (CellIndex first = part.from; first.y < part.to.y; ++first.y)
        copy(cells_of(*block) + place_of(first), first, part.width());
    }
  }

  T blank_;
  Window loadable_;
  BlockCache blocks_;
};

}  // namespace pinpoly::terrain
