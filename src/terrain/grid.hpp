#pragma once

#include <cmath>

#include "geometry/point.hpp"
#include "terrain/block_cache.hpp"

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

/// Whether a position, measured in cells, is small enough to convert to a CellIndex.
inline bool is_on_grid(Point place) noexcept {
  return std::abs(place.x) < 1e15 && std::abs(place.y) < 1e15;
}

inline CellIndex cell_at(Point place) noexcept {
  const auto down = [](double at) {
    const auto whole = static_cast<int64_t>(at);
    return whole - (at < static_cast<double>(whole) ? 1 : 0);
  };
  return {down(place.x), down(place.y)};
}

/// Calls `add(cell, weight)` with the bilinear weights of the four cells around a position.
template <class Add>
void for_each_corner(Point place, Add add) {
  const CellIndex first = cell_at({place.x - 0.5, place.y - 0.5});
  const double u = place.x - 0.5 - static_cast<double>(first.x);
  const double v = place.y - 0.5 - static_cast<double>(first.y);
  add(first, (1 - u) * (1 - v));
  add(CellIndex{first.x + 1, first.y}, u * (1 - v));
  add(CellIndex{first.x, first.y + 1}, (1 - u) * v);
  add(CellIndex{first.x + 1, first.y + 1}, u * v);
}

/// Interpolates bilinearly among those of the four cells that are not NaN. Returns NaN if the
/// position's own cell is NaN. A position on a border belongs to the cells on both sides.
inline double interpolate(Grid<double>::Cursor& cursor, Point place) {
  constexpr double kRounding = 1e-5;
  if (!is_on_grid(place)) return std::nan("");
  double own = cursor.read(cell_at(place));
  for (int corner = 0; corner < 4 && std::isnan(own); ++corner) {
    own = cursor.read(cell_at({place.x + (corner % 2 == 0 ? -kRounding : kRounding),
                               place.y + (corner / 2 == 0 ? -kRounding : kRounding)}));
  }
  double sum = 0;
  double weights = 0;
  for_each_corner(place, [&](CellIndex cell, double weight) {
    const double height = cursor.read(cell);
    if (std::isnan(height)) return;
    sum += weight * (height - own);
    weights += weight;
  });
  return own + sum / weights;
}

}  // namespace pinpoly::terrain
