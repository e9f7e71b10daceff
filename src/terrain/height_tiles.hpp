#pragma once

#include "io/raster/raster.hpp"
#include "support/bytes.hpp"
#include "support/upload.hpp"
#include "terrain/interpolate.hpp"

namespace pinpoly::terrain {

/// Some square tiles of a raster, in host or in device memory. It owns nothing.
struct HeightTilesView {
  /// That of a Cloud Optimized GeoTIFF's blocks, so no block is decompressed twice.
  static constexpr int64_t kSide = 512;

  const int32_t* numbers = nullptr;  ///< For each tile of `window`: its place in `cells`, or -1.
  const uint8_t* cells = nullptr;
  bool doubles = false;
  Window window;  ///< In tiles.
  Window extent;  ///< The raster's cells.
  std::array<double, 6> transform{};
  double scale = 1;
  double offset = 0;

  /// Reads cells, and notes whether any was in a tile that is absent.
  struct Cursor {
    const HeightTilesView& tiles;
    bool missed = false;

    PINPOLY_HOST_DEVICE double read(CellIndex cell) noexcept {
      constexpr double kNoData = std::numeric_limits<double>::quiet_NaN();
      if (!tiles.extent.holds(cell)) return kNoData;
      const CellIndex tile{cell.x / kSide, cell.y / kSide};
      const Window& all = tiles.window;
      const int32_t number =
          all.holds(tile) ? tiles.numbers[(tile.y - all.from.y) * all.width() + tile.x - all.from.x]
                          : -1;
      missed = missed || number < 0;
      if (number < 0) return kNoData;
      const int64_t at = (number * kSide + cell.y % kSide) * kSide + cell.x % kSide;
      return tiles.doubles ? reinterpret_cast<const double*>(tiles.cells)[at]
                           : reinterpret_cast<const float*>(tiles.cells)[at];
    }
  };

  /// As `HeightModel::sample`, in the raster's unit, unless `missed` is set.
  PINPOLY_HOST_DEVICE double sample(Point position, bool& missed) const noexcept {
    Cursor cursor{*this};
    const double stored = interpolate(cursor, raster::place_in(transform, position));
    missed = missed || cursor.missed;
    return stored * scale + offset;
  }
};

/// The tiles of a terrain under some boxes, read on all cores, for a GPU.
class HeightTiles {
 public:
  /// The boxes are in the raster's CRS. Returns null if the tiles would take more than `budget`
  /// bytes.
  static std::unique_ptr<HeightTiles> read(const raster::Description& raster,
                                           std::span<const Box> boxes, size_t budget,
                                           Warnings& warnings);

  HeightTilesView uploaded(const Upload& upload) const;

 private:
  HeightTilesView view_;
  std::vector<int32_t> numbers_;
  Bytes cells_;
};

}  // namespace pinpoly::terrain
