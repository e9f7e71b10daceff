// `terrain`: the ground points are summed in cells, which get their heights at the end.
#include <set>

#include "commands/terrain/terrain.hpp"
#include "support/text.hpp"
#include "support/threads.hpp"
#include "terrain/centre_heights.hpp"
#include "terrain/recent_cells.hpp"

namespace pinpoly {
namespace {

using terrain::BlockCache;
using terrain::CellIndex;
using terrain::PointSum;
using terrain::Window;

constexpr double kGreatestHeight = 1e7;
/// Points this many cells from the polygons' box still help to fill holes within it.
constexpr int64_t kMargin = 256;
constexpr int64_t kRegion = 1024;

/// The cells that have points, in one square of kRegion cells or in several that touch.
struct Region {
  Window used;
  uint64_t cells = 0;
  uint64_t blocks = 0;

  void add(const Region& other) noexcept {
    used.add(other.used);
    cells += other.cells;
    blocks += other.blocks;
  }
};

class HeightSums final : public GridConsumer {
 public:
  HeightSums(TerrainBuilder& builder, Run& own_run)
      : GridConsumer(builder.options, own_run),
        builder_(builder),
        options_(builder.options),
        sums_({}, run.memory() / 4) {
    using Kind = expr::FieldName::Kind;
    needs.fields = {{Kind::height, "terrain"}};
    // Without --only-class, the points of class 2 are used, or all points if there are no classes.
    if (options_.filter.only_classes.empty())
      needs.fields.push_back({Kind::classification, "terrain", "", true});
    needs.polygons = false;
  }

  void start(const Query& query) override {
    GridConsumer::start(query);
    if (!options_.polygons.query.path.empty()) limit_ = frame.cells(matcher->index().bounds());
  }

  void consume(ChunkState& state) override {
    constexpr double kGroundClass = 2;
    const size_t count = state.count;
    const auto fields = std::span(state.input->binding.fields).first(needs.fields.size());
    const double* values = state.column(0);
    const double* classes = fields.size() > 1 && fields[1] ? state.column(1) : nullptr;
    const Window near = limit_ ? limit_->grown(kMargin) : Window{};
    terrain::RecentCells recent;
    std::vector<CellIndex> cells;
    std::vector<PointSum> sums;
    for (size_t i = 0; i < count; ++i) {
      const Point place = frame.place(state.position(i));
      if (!terrain::is_on_grid(place) || (limit_ && !near.holds(terrain::cell_at(place)))) continue;
      const bool ground = state.chosen(i) && (classes == nullptr || classes[i] == kGroundClass);
      const bool counts = ground && std::abs(values[i]) < kGreatestHeight;
      if (ground && !counts) ++state.counts.faults["without a usable height, left out"];
      state.counts.matched += counts ? 1 : 0;
      const uint32_t position = recent.find(terrain::cell_at(place), cells);
      if (position == sums.size()) sums.push_back({.seen = 1});
      if (counts) PointSum::Add()(sums[position], PointSum::of(place, values[i]));
    }
    terrain::Grid<PointSum>::Updates<PointSum::Add> updates;
    for (size_t i = 0; i < cells.size(); ++i) updates.add(cells[i], sums[i]);
    const uint64_t seen = points_ += count;
    updates.apply(sums_,
                  [&] { terrain::require_dense(sums_.blocks(), seen, state.input->info.name); });
  }

  void finish(const ScanCounts& all) override {
    if (all.matched == 0) {
      throw Error(
          "{}: it has no ground point{}\n  Run `pinpoly ground` first, or name other classes with "
          "--only-class.",
          name, limit_ ? " near the polygons" : "");
    }
    terrain::HeightGrid grid(run.memory() / 2);
    const Region whole = without_strays(average(grid));
    grid.extent = whole.used;
    if (limit_ && options_.extend) grid.extent.add(*limit_);
    require_compact(grid.extent, whole.blocks, options_.extend ? 1e9 : 5e7);
    warn_if_sparse(grid.extent, whole);
    for (const CellIndex block : sums_.blocks().keys()) {
      if (strays_.contains(block.over(kRegion / BlockCache::kSide)))
        write_means({Window::of(block, BlockCache::kSide), PointSum{}}, grid);
    }

    const RasterLayout layout = layout_of(limit_.value_or(grid.extent).within(grid.extent));
    if (layout.cells.empty()) throw Error("{}: no point lies in the polygons' box", name);
    const auto estimate = [&] {
      if (options_.method == TerrainOptions::Method::mean) return;
      run.callbacks.phase("estimating the heights");
      run.timed("fit", [&] { estimate_centres(sums_, grid, run.solver_for()); });
    };
    builder_.build(grid, {.layout = layout,
                          .polygons = matcher,
                          .reach = outline_reach(spacing(whole)),
                          .estimate = estimate});
  }

 private:
  /// Fills the grid from the sums, and returns its regions.
  std::map<CellIndex, Region> average(terrain::HeightGrid& grid) {
    std::map<CellIndex, Region> regions;
    std::mutex mutex;
    parallel_for_each(sums_.blocks().keys(), [&](CellIndex block) {
      const Region own = write_means(sums_.read(Window::of(block, BlockCache::kSide)), grid);
      const std::scoped_lock lock(mutex);
      regions[block.over(kRegion / BlockCache::kSide)].add(own);
    });
    return regions;
  }

  /// A stray is a group of regions, apart from all others, with hardly any of the cells.
  Region without_strays(std::map<CellIndex, Region> left) {
    constexpr uint64_t kMostStrayCells = 100;
    uint64_t cells = 0;
    for (const auto& entry : left) cells += entry.second.cells;
    std::vector<std::pair<Region, std::vector<CellIndex>>> groups;
    while (!left.empty()) {
      auto& [group, keys] = groups.emplace_back(Region{}, std::vector{left.begin()->first});
      group = left.extract(left.begin()).mapped();
      for (size_t i = 0; i < keys.size(); ++i) {
        for (const CellIndex next : Window::of(keys[i], 1).grown(1).squares(1)) {
          if (!left.contains(next)) continue;
          group.add(left.extract(next).mapped());
          keys.push_back(next);
        }
      }
    }
    Region kept;
    Region dropped;
    for (const auto& [group, keys] : groups) {
      const bool stray = group.cells <= kMostStrayCells;
      (stray ? dropped : kept).add(group);
      if (stray) strays_.insert(keys.begin(), keys.end());
    }
    if (dropped.cells > cells / 20) {
      strays_.clear();
      kept.add(dropped);
    } else if (dropped.cells > 0) {
      run.warnings.add("{}: left out the points of {} far from all others", name,
                       counted(dropped.cells, "cell"));
    }
    return kept;
  }

  /// A sparse grid is one wide hole, which is the slowest thing to fill.
  void warn_if_sparse(const Window& extent, const Region& whole) const {
    const double cells = static_cast<double>(extent.width()) * static_cast<double>(extent.height());
    const double apart = spacing(whole);
    if (cells <= 4e6 || apart <= 50) return;
    run.warnings.add(
        "{}: its points lie about {:.0f} cells apart, so filling is slow and adds no detail\n  "
        "Raise --resolution.",
        name, apart);
  }

  /// Takes one block, and returns its share of its region.
  static Region write_means(const terrain::Patch<PointSum>& sums, terrain::HeightGrid& grid) {
    terrain::Patch<double> heights(sums.window, std::nan(""));
    terrain::Patch<uint8_t> marks(sums.window, 0);
    Region own{.blocks = 1};
    sums.window.for_each([&](CellIndex cell) {
      const PointSum& sum = sums[cell];
      if (sum.seen == 0) return;
      own.add({Window::of(cell, 1), 1});
      marks[cell] = terrain::mark::kSeen | (sum.ground > 0 ? terrain::mark::kKnown : 0);
      if (sum.ground > 0) heights[cell] = sum.mean(sum.z);
    });
    grid.heights.write(heights, sums.window);
    grid.marks.write(marks, sums.window);
    return own;
  }

  /// The distance between points in cells, if they were spread evenly.
  static double spacing(const Region& whole) {
    const double area =
        std::min(static_cast<double>(whole.used.width()) * static_cast<double>(whole.used.height()),
                 static_cast<double>(whole.blocks) * BlockCache::kSide * BlockCache::kSide);
    return std::sqrt(area / static_cast<double>(whole.cells));
  }

  TerrainBuilder& builder_;
  const TerrainOptions& options_;
  std::optional<Window> limit_;

  std::atomic<uint64_t> points_{0};
  terrain::Grid<PointSum> sums_;
  std::set<CellIndex> strays_;
};

}  // namespace

std::unique_ptr<Consumer> make_height_sums(TerrainBuilder& builder, Run& run) {
  return std::make_unique<HeightSums>(builder, run);
}

}  // namespace pinpoly
