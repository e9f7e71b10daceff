#include "terrain/ground_model.hpp"

namespace pinpoly::terrain {
namespace {

/// A window starts on a multiple of this, so that neighbouring tiles have the same coarse cells.
constexpr int64_t kCoarseCell = 16;
constexpr double kMarginMetres = 128;
/// A ground point may lie this much farther below the surface than above it, as in a ditch.
constexpr double kDitchMetres = 1;
constexpr double kSecondsForCell = 0.5e-6;

int64_t margin_for(double resolution) {
  return static_cast<int64_t>(std::clamp(std::ceil(kMarginMetres / resolution), 32.0, 512.0));
}

}  // namespace

GroundModel::GroundModel(const Frame& frame, const terrain::ClothSettings& settings, size_t budget)
    : frame_(frame),
      settings_(settings),
      lowest_(terrain::kGap, budget / 3),
      ground_({}, budget / 3 * 2) {}

Window GroundModel::reach_of(const Box& box) const {
  const Window own = frame_.cells(box);
  return own.empty() ? own
                     : own.grown(1).rounded(kTile).grown(margin_for(settings_.resolution) + 1);
}

void GroundModel::add(std::span<const IntPoint> points, const Scaling& scaling,
                      const double* heights, const std::string& name) {
  const uint64_t seen = points_ += points.size();
  for (size_t first = 0; first < points.size(); first += kPointsBetweenChecks) {
    require_dense(lowest_.blocks(), seen, name);
    Grid<float>::Cursor cursor(lowest_);
    for (size_t i = first; i < std::min(first + kPointsBetweenChecks, points.size()); ++i) {
      const Point place = frame_.place(scaling(points[i]));
      const double metres = heights[i] * frame_.metres_per_height;
      if (!is_on_grid(place) || !(std::abs(metres) < 1e9)) continue;
      float& lowest = cursor.edit(cell_at(place));
      lowest = std::min(lowest, static_cast<float>(metres) + 0.0F);
    }
  }
}

void GroundModel::choose_tiles() {
  for (const CellIndex block : lowest_.blocks().keys()) {
    // A point at a tile's edge takes part of its ground from the next.
    const Patch<float> patch = lowest_.read(Window::of(block, BlockCache::kSide));
    Window used;
    patch.window.for_each([&](CellIndex cell) {
      if (patch[cell] < terrain::kGap) used.add(cell);
    });
    for (const CellIndex tile : used.grown(1).squares(kTile)) tiles_.insert(tile);
  }
}

Window GroundModel::cells_in_use(CellIndex tile) {
  const Window whole = Window::of(tile, kTile).grown(margin_for(settings_.resolution));
  Window used;
  Grid<float>::Cursor cursor(lowest_);
  for (const CellIndex block : whole.squares(BlockCache::kSide)) {
    if (!lowest_.blocks().has(block)) continue;
    Window::of(block, BlockCache::kSide).within(whole).for_each([&](CellIndex cell) {
      if (cursor.read(cell) < terrain::kGap) used.add(cell);
    });
  }
  return used.grown(1).rounded(kCoarseCell).within(whole);
}

terrain::Progress GroundModel::solve(const SolverFor& solver_for, Timeline& timeline) {
  const auto cells =
      static_cast<double>(lowest_.blocks().count() * BlockCache::kSide * BlockCache::kSide);
  terrain::Solver& solver = solver_for(cells * kSecondsForCell);
  terrain::Progress progress;
  for (const CellIndex tile : tiles_) {
    const Stage stage(timeline, "solve");
    Patch<float> lowest = lowest_.read(cells_in_use(tile));
    Patch<terrain::GroundCell> ground(lowest.window, {});
    progress.add(solver.drape(settings_, lowest.plane(), ground.plane()));
    ground_.write(ground, Window::of(tile, kTile).within(lowest.window));
  }
  return progress;
}

void GroundModel::for_each_ground_point(std::span<const IntPoint> points, const Scaling& scaling,
                                        const double* heights,
                                        const std::function<void(size_t)>& found) {
  Grid<terrain::GroundCell>::Cursor cursor(ground_);
  for (size_t i = 0; i < points.size(); ++i) {
    const Point place = frame_.place(scaling(points[i]));
    if (!is_on_grid(place) || std::isnan(heights[i])) continue;
    double above = heights[i] * frame_.metres_per_height;
    double allowance = 0;
    for_each_corner(place, [&](CellIndex cell, double weight) {
      const terrain::GroundCell ground = cursor.read(cell);
      above -= weight * ground.height;
      allowance += weight * ground.allowance;
    });
    if (above <= allowance && above >= -allowance - kDitchMetres) found(i);
  }
}

}  // namespace pinpoly::terrain
