#include "picture/density_grid.hpp"

#include <algorithm>
#include <utility>

#include "geometry/rounding.hpp"

namespace pinpoly::picture {

DensityCell& DensityGrid::find(Point corner) noexcept {
  uint64_t hash = bits_of(corner.x) * 0x9E3779B97F4A7C15 + table_.size();
  hash = (hash ^ (hash >> 32) ^ bits_of(corner.y)) * 0xD6E8FEB86659FD93;
  hash = ((hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93) >> 32;
  for (;; ++hash) {
    DensityCell& cell = table_[hash & (table_.size() - 1)];
    if (cell.count == 0 || cell.corner == corner) return cell;
  }
}

void DensityGrid::add(DensityCell cell) {
  if (4 * used_ >= 3 * table_.size()) {
    const size_t size = std::max<size_t>(2 * table_.size(), 1024);
    for (const DensityCell& old : std::exchange(table_, std::vector<DensityCell>(size))) {
      if (old.count > 0) find(old.corner) = old;
    }
  }
  const Point corner{lower_edge(cell.corner.x, side_), lower_edge(cell.corner.y, side_)};
  DensityCell& own = find(corner);
  used_ += own.count == 0 ? 1 : 0;
  own = {corner, own.count + cell.count, std::max(own.top, cell.top)};
}

DensityGrid DensityGrid::with_side(double side) const {
  DensityGrid coarser(side);
  coarser.table_.resize(table_.size());
  coarser.add(*this);
  return coarser;
}

void DensityGrid::add(const DensityGrid& finer) {
  for (const DensityCell& cell : finer.table_) {
    if (cell.count > 0) add(cell);
  }
}

void DensityGrid::fit(size_t most) {
  // The first fit may need dozens of doublings, so try larger factors until one overshoots.
  for (double stride = side_ == kFinestSide ? 256 : 2; used_ > most;) {
    DensityGrid coarser = with_side(side_ * stride);
    if (stride == 2 || coarser.used_ > most) {
      *this = std::move(coarser);
    } else {
      stride = std::max(std::sqrt(stride), 2.0);
    }
  }
}

std::vector<DensityCell> DensityGrid::cells() const {
  std::vector<DensityCell> all;
  all.reserve(used_);
  std::ranges::copy_if(table_, std::back_inserter(all),
                       [](const DensityCell& s) { return s.count > 0; });
  std::ranges::sort(all, {},
                    [](const DensityCell& s) { return std::pair(s.corner.y, s.corner.x); });
  return all;
}

}  // namespace pinpoly::picture
