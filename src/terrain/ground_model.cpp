#include "terrain/ground_model.hpp"

#include "support/threads.hpp"
#include "terrain/low_noise.hpp"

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

struct KeepLowest {
  void operator()(float& cell, float height) const noexcept { cell = std::min(cell, height); }
};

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
  Grid<float>::Updates<KeepLowest> updates;
  for (size_t i = 0; i < points.size(); ++i) {
    const Point place = frame_.place(scaling(points[i]));
    const double metres = heights[i] * frame_.metres_per_height;
    if (is_on_grid(place) && std::abs(metres) < 1e9)
      updates.add(cell_at(place), static_cast<float>(metres) + 0.0F);
  }
  const uint64_t seen = points_ += points.size();
  updates.apply(lowest_, [&] { require_dense(lowest_.blocks(), seen, name); });
}

void GroundModel::choose_tiles() {
  std::mutex mutex;
  parallel_for_each(lowest_.blocks().keys(), [&](CellIndex block) {
    const Window used = cells_in_use(Window::of(block, BlockCache::kSide));
    const std::scoped_lock lock(mutex);
    // A point at a tile's edge takes part of its ground from the next.
    for (const CellIndex tile : used.grown(1).squares(kTile)) tiles_.insert(tile);
  });
}

Window GroundModel::cells_in_use(const Window& whole) {
  Window used;
  Grid<float>::Cursor cursor(lowest_);
  for (const CellIndex block : whole.squares(BlockCache::kSide)) {
    if (!lowest_.blocks().has(block)) continue;
    Window::of(block, BlockCache::kSide).within(whole).for_each([&](CellIndex cell) {
      if (cursor.read(cell) < terrain::kGap) used.add(cell);
    });
  }
  return used;
}

terrain::Progress GroundModel::solve(const SolverFor& solver_for, Timeline& timeline,
                                     const std::function<void(double)>& on_progress) {
  const auto cells =
      static_cast<double>(lowest_.blocks().count() * BlockCache::kSide * BlockCache::kSide);
  terrain::Solver& solver = solver_for(cells * kSecondsForCell);
  terrain::Progress progress;
  const std::vector tiles(tiles_.begin(), tiles_.end());
  std::vector<Window> windows(tiles.size());
  parallel_for(tiles.size(), [&](size_t i) {
    const Window whole = Window::of(tiles[i], kTile).grown(margin_for(settings_.resolution));
    windows[i] = cells_in_use(whole).grown(1).rounded(kCoarseCell).within(whole);
  });
  for (size_t i = 0; i < tiles.size(); ++i) {
    on_progress(static_cast<double>(i) / static_cast<double>(tiles.size()));
    const Stage stage(timeline, "solve");
    Patch<float> lowest = lowest_.read(windows[i]);
    remove_low_noise(lowest.plane(), settings_.resolution);
    Patch<terrain::GroundCell> ground(lowest.window, {});
    progress.add(solver.drape(settings_, lowest.plane(), ground.plane()));
    ground_.write(ground, Window::of(tiles[i], kTile).within(lowest.window));
  }
  return progress;
}

std::vector<Plateau> GroundModel::plateaus() {
  const std::vector tiles(tiles_.begin(), tiles_.end());
  std::vector<std::vector<Plateau>> found(tiles.size());
  parallel_for(tiles.size(), [&](size_t i) {
    found[i] = find_plateaus(ground_, Window::of(tiles[i], kTile), settings_.resolution);
  });
  std::vector<Plateau> all;
  for (const auto& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

void GroundModel::find_ground(std::span<const IntPoint> points, const Scaling& scaling,
                              const double* heights, uint8_t* is_ground) {
  Grid<terrain::GroundCell>::Cursor cursor(ground_);
  for (size_t i = 0; i < points.size(); ++i) {
    const Point place = frame_.place(scaling(points[i]));
    is_ground[i] = 0;
    if (!is_on_grid(place) || std::isnan(heights[i])) continue;
    double above = heights[i] * frame_.metres_per_height;
    double allowance = 0;
    const std::array corners = cursor.read_square(first_corner(place));
    size_t corner = 0;
    for_each_corner(place, [&](CellIndex /*cell*/, double weight) {
      const terrain::GroundCell ground = corners[corner++];
      above -= weight * ground.height;
      allowance += weight * ground.allowance;
    });
    // A branch here could not be predicted.
    is_ground[i] =
        static_cast<uint8_t>(above <= allowance) &
        static_cast<uint8_t>(-above <= std::max(allowance + kDitchMetres, 3 * allowance));
  }
}

}  // namespace pinpoly::terrain
