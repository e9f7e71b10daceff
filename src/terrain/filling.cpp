// Each grid starts from the solution of one that is four times coarser. A large grid is solved in
// overlapping windows, each of which takes its boundary from the others, until they agree.
#include "terrain/filling.hpp"

#include <oneapi/tbb/parallel_for_each.h>

#include <atomic>
#include <set>

#include "terrain/red_black_grid.hpp"

namespace pinpoly::grids {
namespace {

constexpr int64_t kFactor = 4;
constexpr int64_t kTile = 512;
constexpr int64_t kPitch = 1536;
constexpr int64_t kOverlap = 512;
constexpr int kMostRounds = 300;

/// A coarse cell is known, or wanted, if any of its cells is. Returns whether `fine` has holes.
bool coarsen(Relief& fine, Relief& coarse) {
  const Spot origin = fine.extent.from;
  coarse.extent = {
      {0, 0},
      Spot{fine.extent.width() + kFactor - 1, fine.extent.height() + kFactor - 1}.over(kFactor)};
  std::atomic<bool> holes = false;
  tbb::parallel_for_each(coarse.extent.squares(kTile / kFactor), [&](Spot tile) {
    const Window part = Window::of(tile, kTile / kFactor).within(coarse.extent);
    const Window under = Window::of(tile, kTile).moved(origin).within(fine.extent);
    const Patch<double> heights = fine.heights.read(under);
    const Patch<uint8_t> marks = fine.marks.read(under);
    if (std::ranges::any_of(marks.cells, mark::is_hole)) holes = true;
    Patch<double> means(part, 0);
    Patch<uint8_t> joint(part, 0);
    part.for_each([&](Spot cell) {
      double known = 0;
      Window::of(cell, kFactor).moved(origin).within(under).for_each([&](Spot one) {
        joint[cell] |= marks[one];
        if ((marks[one] & mark::kKnown) == 0) return;
        means[cell] += heights[one];
        ++known;
      });
      means[cell] = known > 0 ? means[cell] / known : std::nan("");
    });
    coarse.heights.write(means, part);
    coarse.marks.write(joint, part);
  });
  return holes;
}

void guess_from(Relief& coarse, Relief& fine) {
  const Spot origin = fine.extent.from;
  tbb::parallel_for_each(fine.extent.squares(kTile), [&](Spot tile) {
    const Window part = Window::of(tile, kTile).within(fine.extent);
    const Patch<uint8_t> marks = fine.marks.read(part);
    if (std::ranges::none_of(marks.cells, mark::is_hole)) return;
    Patch<double> heights = fine.heights.read(part);
    Grid<double>::Cursor cursor(coarse.heights);
    part.for_each([&](Spot cell) {
      if (!mark::is_hole(marks[cell])) return;
      heights[cell] =
          interpolate(cursor, {(static_cast<double>(cell.x - origin.x) + 0.5) / kFactor,
                               (static_cast<double>(cell.y - origin.y) + 0.5) / kFactor});
    });
    fine.heights.write(heights, part);
  });
}

class Windows {
 public:
  Windows(Relief& relief, double tolerance, int most_sweeps, const SolverFor& solver_for)
      : relief_(&relief), tolerance_(tolerance), most_sweeps_(most_sweeps), solver_for_(&solver_for) {
    const Window starts{{0, 0},
                        {std::max<int64_t>(relief.extent.width() - kOverlap, 1),
                         std::max<int64_t>(relief.extent.height() - kOverlap, 1)}};
    const std::vector<Spot> all = starts.squares(kPitch);
    last_ = all.back();
    waiting_.insert(all.begin(), all.end());
  }

  terrain::Progress solve() && {
    for (int round = 0;
         round < kMostRounds && !waiting_.empty() && (round == 0 || progress_.settled); ++round) {
      for (auto next = waiting_.begin(); next != waiting_.end();) {
        const Spot key = waiting_.extract(next).value();
        solve(key);
        next = waiting_.upper_bound(key);
      }
    }
    return {progress_.steps, progress_.settled && waiting_.empty()};
  }

 private:
  void solve(Spot key) {
    Window inner = Window::of(key, kPitch).moved(relief_->extent.from);
    inner.to = {inner.to.x + kOverlap, inner.to.y + kOverlap};
    inner = inner.within(relief_->extent);
    const Patch<uint8_t> marks = relief_->marks.read(inner.grown(1));
    if (std::ranges::none_of(marks.cells, mark::is_hole)) return;
    Patch<double> heights = relief_->heights.read(marks.window);
    const RedBlackGrid board(heights, marks, tolerance_, most_sweeps_);
    if (board.holes().empty()) return;
    progress_.add((*solver_for_)(board.core_seconds()).relax(board.grid()));

    const Window core = inner.grown(-1);
    board.holes().for_each([&](Spot cell) {
      if (!board.is_hole(cell)) return;
      const double change = std::abs(board.height(cell) - heights[cell]);
      heights[cell] = board.height(cell);
      // A change at the edge affects the cell beyond it, which only another window can solve.
      if (!core.holds(cell) && change > board.grid().at_rest && owner(cell) != key)
        waiting_.insert(owner(cell));
    });
    relief_->heights.write(heights, board.holes());
  }

  /// The window in which the cell is farthest from an edge.
  Spot owner(Spot cell) const noexcept {
    const Spot origin = relief_->extent.from;
    const Spot key =
        Spot{cell.x - origin.x - kOverlap / 2, cell.y - origin.y - kOverlap / 2}.over(kPitch);
    return {std::clamp<int64_t>(key.x, 0, last_.x), std::clamp<int64_t>(key.y, 0, last_.y)};
  }

  Relief* relief_;
  double tolerance_;
  int most_sweeps_;
  const SolverFor* solver_for_;
  Spot last_;
  std::set<Spot> waiting_;
  terrain::Progress progress_;
};

}  // namespace

terrain::Progress fill_holes(Relief& relief, double tolerance, int most_sweeps, const SolverFor& solver_for) {
  uint64_t steps = 0;
  {
    Relief coarse(relief.budget / 4);
    if (!coarsen(relief, coarse)) return {};
    steps = fill_holes(coarse, 10 * tolerance, most_sweeps, solver_for).steps;
    guess_from(coarse, relief);
  }
  const terrain::Progress own = Windows(relief, tolerance, most_sweeps, solver_for).solve();
  return {steps + own.steps, own.settled};
}

}  // namespace pinpoly::grids
