#include "terrain/height_tiles.hpp"

#include <atomic>
#include <set>

#include "support/threads.hpp"

namespace pinpoly::terrain {

std::unique_ptr<HeightTiles> HeightTiles::read(const raster::Description& raster,
                                               std::span<const Box> boxes, size_t budget,
                                               Warnings& warnings) {
  constexpr int64_t kSide = HeightTilesView::kSide;
  const size_t tile_bytes = kSide * kSide * (raster.doubles ? sizeof(double) : sizeof(float));
  auto made = std::make_unique<HeightTiles>();
  HeightTilesView& view = made->view_ = {.doubles = raster.doubles,
                                         .extent = {{0, 0}, {raster.width, raster.height}},
                                         .transform = raster.transform,
                                         .scale = raster.scale,
                                         .offset = raster.offset};
  std::set<CellIndex> wanted;
  for (const Box& box : boxes) {
    Window cells;
    for (const Point corner : {box.min, box.max, box.at(0, 1), box.at(1, 0)}) {
      if (!is_on_grid(raster.place_of(corner))) return nullptr;
      cells.add(cell_at(raster.place_of(corner)));
    }
    cells = cells.grown(1).within(view.extent);
    if (!cells.empty() && static_cast<size_t>(cells.width() * cells.height()) > budget)
      return nullptr;
    for (const CellIndex tile : cells.squares(kSide)) wanted.insert(tile);
    if (wanted.size() * tile_bytes > budget) return nullptr;
  }
  const std::vector tiles(wanted.begin(), wanted.end());
  for (const CellIndex tile : tiles) view.window.add(tile);
  if (tiles.empty()) return made;
  if (view.window.size().cells() * sizeof(int32_t) > budget) return nullptr;
  Patch<int32_t> numbers(view.window, -1);
  for (int32_t i = 0; i < std::ssize(tiles); ++i) numbers[tiles[i]] = i;
  made->numbers_ = std::move(numbers.cells);
  made->cells_.resize(tiles.size() * tile_bytes);
  view.numbers = made->numbers_.data();
  view.cells = made->cells_.data();

  std::atomic<size_t> next{0};
  parallel_for(std::min(thread_count(), tiles.size() / 4 + 1), [&](size_t /*thread*/) {
    raster::Reader reader(raster.name, warnings);
    std::vector<double> cells(kSide * kSide);
    for (size_t i = next++; i < tiles.size(); i = next++) {
      reader.read({tiles[i].x * kSide, tiles[i].y * kSide, kSide, kSide}, cells.data());
      uint8_t* out = &made->cells_[i * tile_bytes];
      if (raster.doubles) {
        std::memcpy(out, cells.data(), tile_bytes);
      } else {
        std::ranges::transform(cells, reinterpret_cast<float*>(out),
                               [](double cell) { return static_cast<float>(cell); });
      }
    }
  });
  return made;
}

HeightTilesView HeightTiles::uploaded(const Upload& upload) const {
  HeightTilesView copy = view_;
  upload(copy.numbers, numbers_.size());
  upload(copy.cells, cells_.size());
  return copy;
}

}  // namespace pinpoly::terrain
