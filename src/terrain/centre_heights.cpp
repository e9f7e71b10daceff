#include "terrain/centre_heights.hpp"

#include "support/threads.hpp"

namespace pinpoly::terrain {
namespace {

/// A window of this side has enough cells to fill a GPU.
constexpr int64_t kWindowSide = 512;
constexpr double kEstimateSeconds = 0.4e-6;

Patch<Centroid> centroids_of(Grid<PointSum>& sums, const Patch<uint8_t>& wanted) {
  Patch<Centroid> all(wanted.window, {});
  for (const CellIndex block : all.window.squares(BlockCache::kSide)) {
    const Patch<PointSum> part = sums.read(Window::of(block, BlockCache::kSide).within(all.window));
    part.window.for_each([&](CellIndex cell) {
      const PointSum& sum = part[cell];
      if (sum.ground == 0 || wanted[cell] == 0) return;
      all[cell] = {sum.mean(sum.x) - 0.5, sum.mean(sum.y) - 0.5, sum.mean(sum.z),
                   static_cast<double>(sum.ground)};
    });
  }
  return all;
}

Patch<int> summed_areas(const Patch<Centroid>& centroids) {
  const Window& cells = centroids.window;
  Patch<int> before({cells.from, {cells.to.x + 1, cells.to.y + 1}}, 0);
  for (int64_t y = cells.from.y; y < cells.to.y; ++y) {
    int in_row = 0;
    for (int64_t x = cells.from.x; x < cells.to.x; ++x) {
      in_row += centroids[{x, y}].count > 0 ? 1 : 0;
      before[{x + 1, y + 1}] = before[{x + 1, y}] + in_row;
    }
  }
  return before;
}

void estimate_window(const Window& window, Grid<PointSum>& sums, HeightGrid& grid, Solver& solver) {
  Patch<uint8_t> marks = grid.marks.read(window.grown(Centroids::kMargin));
  if (std::ranges::none_of(marks.cells, mark::is_wanted)) return;
  Patch<uint8_t> wanted = marks;
  for (uint8_t& cell : wanted.cells) cell &= mark::kWanted;
  Patch<Centroid> centroids = centroids_of(sums, wanted);
  Patch<int> before = summed_areas(centroids);
  Patch<double> heights(window, 0);
  solver.estimate({centroids.plane(), before.plane(), wanted.plane()}, heights.plane());
  // Writing creates a block, and in a narrow survey most of a window's blocks are not wanted.
  for (const CellIndex block : window.squares(BlockCache::kSide)) {
    const Window part = Window::of(block, BlockCache::kSide).within(window);
    bool any = false;
    part.for_each([&](CellIndex cell) {
      any |= wanted[cell] != 0;
      marks[cell] |= std::isnan(heights[cell]) ? 0 : mark::kKnown;
    });
    if (!any) continue;
    grid.heights.write(heights, part);
    grid.marks.write(marks, part);
  }
}

}  // namespace

void estimate_centres(Grid<PointSum>& sums, HeightGrid& grid, const SolverFor& solver_for) {
  const auto cells = sums.blocks().count() * BlockCache::kSide * BlockCache::kSide;
  Solver& solver = solver_for(static_cast<double>(cells) * kEstimateSeconds);
  parallel_for_each(grid.extent.squares(kWindowSide), [&](CellIndex square) {
    // A thread that waits for the solver's rows must not start on another window, for its memory.
    isolated_for(1, [&](size_t) {
      estimate_window(Window::of(square, kWindowSide).within(grid.extent), sums, grid, solver);
    });
  });
}

}  // namespace pinpoly::terrain
