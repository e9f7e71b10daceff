// `raster`: each chosen point is added to its cell's totals, from which the bands are taken.
#include "commands/raster/raster.hpp"

#include "commands/raster/cell_totals.hpp"
#include "commands/raster/grid_output.hpp"
#include "io/points/parse.hpp"
#include "stats/numbering.hpp"
#include "support/text.hpp"
#include "terrain/recent_cells.hpp"

namespace pinpoly {
namespace {

using terrain::BlockCache;
using terrain::CellIndex;
using terrain::Patch;
using terrain::Window;

/// From here on, a 32-bit float no longer keeps two decimals.
constexpr double kGreatestInFloats = 1e5;
/// Holes are filled to within this share of the band's greatest magnitude.
constexpr double kFillTolerance = 1e-6;

Measures measures_of(const RasterOptions& options) {
  return Measures::of_bands(options.measures.empty() ? std::vector<std::string>{"count = count(*)"}
                                                     : options.measures);
}

struct MarkSeen {
  void operator()(uint8_t& marks, uint8_t more) const noexcept { marks |= more; }
};

class Rasteriser final : public GridConsumer {
 public:
  Rasteriser(const RasterOptions& options, const Measures& measures, Run& own_run)
      : GridConsumer(options, own_run),
        options_(options),
        measures_(measures),
        seen_(0, run.memory() / 16) {
    for (const MeasuredSeries& series : measures.series) series.list(needs.expressions);
    needs.use_any_polygons(run.selection);
    needs.unmatched = Needs::Unmatched::dropped;
    needs.order = false;

    const size_t budget = run.memory() / 3 / measures.figures.size();
    std::map<size_t, std::vector<std::pair<size_t, Figure>>> listed;
    const auto keep = [&](std::unique_ptr<CellTotals> totals, size_t series) {
      totals_.emplace_back(std::move(totals))->series = series;
    };
    for (size_t band = 0; band < measures.figures.size(); ++band) {
      const Figure& figure = measures.figures[band];
      if (fold_for(figure.kind)) {
        auto folded = make_folded(figure.kind, band, budget);
        folded_.push_back(folded.get());
        keep(std::move(folded), figure.series);
      } else {
        listed[figure.series].emplace_back(band, figure);
      }
      bands_.emplace_back(budget);
    }
    for (const auto& [series, figures] : listed)
      keep(make_listed(figures, options.cell_metres(), budget * figures.size()), series);
    if (listed.empty() && folded_.size() <= terrain::Folding::kMostBands)
      needs.device_work = DeviceWork::fold;
  }

  void compile(QueryBuilder& builder) override {
    for (size_t i = 0; i < measures_.series.size(); ++i) {
      const MeasuredSeries& series = measures_.series[i];
      const expr::Term value = series.compile(builder);
      if (series.use == MeasuredSeries::Use::distinct) {
        distinct_.try_emplace(i, builder.add_values(value, series.value.place), value.type);
        builder.reserve_column(i);
      } else {
        builder.fill_column(i, value, series.value.place);
      }
    }
  }

  void start(const Query& query) override {
    GridConsumer::start(query);
    if (needs.device_work != DeviceWork::fold) return;
    terrain::Folding& folding = needs.folding = {frame.side, static_cast<uint32_t>(query.columns)};
    for (const Figure& figure : measures_.figures) {
      folding.bands[folding.band_count++] = {fold_for(figure.kind).value(),
                                             static_cast<uint32_t>(figure.series)};
    }
  }

  void consume(ChunkState& state) override {
    ChunkCells chunk{.of_points = std::vector<uint32_t>(state.count)};
    std::vector<uint32_t> left_out;
    terrain::RecentCells recent;
    for (uint32_t i = 0; i < state.count; ++i) {
      const Point place = frame.place(state.position(i));
      if (state.ids[i] == kNoPolygon || !terrain::is_on_grid(place)) {
        left_out.push_back(i);
      } else {
        chunk.of_points[i] = recent.find(terrain::cell_at(place), chunk.cells);
      }
    }
    if (chunk.cells.empty()) return;
    mark_seen(chunk.cells, state.count - left_out.size(), *state.input);
    number_distinct_values(state);
    for (size_t series = 0; series < measures_.series.size(); ++series) {
      for (const uint32_t i : left_out) state.column(series)[i] = kNan;
    }
    for (const auto& totals : totals_) totals->add(chunk, state.column(totals->series));
  }

  void merge(ChunkState& state, std::span<uint8_t> output, size_t matched) override {
    std::vector<CellIndex> cells(output.size() / needs.folding.cell_bytes());
    const uint8_t* next = output.data();
    for (CellIndex& cell : cells) {
      const auto sent = load<IntPoint>(std::exchange(next, next + sizeof(IntPoint)));
      cell = {sent.x, sent.y};
    }
    mark_seen(cells, matched, *state.input);
    for (size_t band = 0; band < folded_.size(); ++band) {
      folded_[band]->merge(cells, next);
      next += cells.size() * needs.folding.bands[band].bytes();
    }
  }

  void finish(const ScanCounts& /*all*/) override {
    if (extent_.empty())
      throw Error("{}: no point is chosen, so the raster would have no cell", name);
    require_compact(extent_, seen_.blocks().count(), 5e7);
    RasterLayout layout = layout_of(extent_);
    const std::vector<double> greatest = run.timed("cells", [&] { return evaluate(layout); });
    layout.description.doubles = std::ranges::max(greatest) >= kGreatestInFloats;
    std::vector<GridBand> sources;
    terrain::Progress progress;
    for (size_t i = 0; i < bands_.size(); ++i) {
      if (options_.fill)
        progress.add(run.timed("solve", [&] { return fill(bands_[i], greatest[i]); }));
      const Figure& figure = measures_.figures[i];
      sources.push_back({figure.name, is_height(figure) ? layout.description.unit : "",
                         [&, i](const Window& window) { return cells_of(i, layout, window); }});
    }
    if (options_.fill) run.note_convergence(progress, "filling of holes");
    write_grid(layout, sources, options_, run);
  }

 private:
  struct Distinct {
    Distinct(size_t own_position, ValueType type) : position(own_position), dictionary(type) {}

    size_t position;  ///< Among a chunk's values.
    stats::Dictionary dictionary;
  };

  void mark_seen(std::span<const CellIndex> cells, size_t points, const OpenInput& input) {
    Window used;
    terrain::Grid<uint8_t>::Updates<MarkSeen> seen;
    for (const CellIndex cell : cells) {
      used.add(cell);
      seen.add(cell, terrain::mark::kSeen);
    }
    const uint64_t all = points_ += points;
    seen.apply(seen_, [&] { terrain::require_dense(seen_.blocks(), all, input.info.name); });
    const std::scoped_lock lock(mutex_);
    extent_.add(used);
  }

  void number_distinct_values(ChunkState& state) {
    for (auto& [series, own] : distinct_) {
      own.dictionary.encode(state.evaluation.values[own.position], state.count,
                            state.column(series));
      if (own.dictionary.size() >= stats::kMostCategories)
        throw OverLimit("--measure: count(distinct ...) takes at most {} values in all",
                        with_commas(stats::kMostCategories - 1));
    }
  }

  /// Fills the bands from the totals, and returns the greatest magnitude in each.
  std::vector<double> evaluate(const RasterLayout& layout) {
    std::vector<double> greatest(bands_.size(), 0);
    parallel_for_each(layout.cells.squares(BlockCache::kSide), [&](CellIndex block) {
      std::vector patches(bands_.size(), Patch<double>(Window::of(block, BlockCache::kSide), kNan));
      for (const auto& totals : totals_) totals->evaluate(patches);
      const Patch<uint8_t> seen = seen_.read(patches.front().window);
      for (size_t i = 0; i < bands_.size(); ++i) {
        Patch<uint8_t> marks = seen;
        double own = 0;
        marks.window.for_each([&](CellIndex cell) {
          if (std::isnan(patches[i][cell])) return;
          marks[cell] |= terrain::mark::kKnown;
          own = std::max(own, std::abs(patches[i][cell]));
        });
        const Window part = marks.window.within(layout.cells);
        bands_[i].heights.write(patches[i], part);
        if (options_.fill) bands_[i].marks.write(marks, part);
        const std::scoped_lock lock(mutex_);
        greatest[i] = std::max(greatest[i], own);
      }
    });
    return greatest;
  }

  terrain::Progress fill(terrain::HeightGrid& band, double greatest) {
    constexpr int kMostSweeps = 200'000;
    run.callbacks.phase("filling the holes");
    band.extent = extent_;
    mark_outside(band.marks, extent_, outline_reach(0));
    mark_wanted(band.marks, extent_);
    return fill_holes(band, kFillTolerance * std::max(greatest, 1e-300), kMostSweeps,
                      run.solver_for());
  }

  /// A cell that has no point, and whose centre is in no polygon, has no data and not a count of 0.
  Patch<double> cells_of(size_t band, const RasterLayout& layout, const Window& window) {
    Patch<double> values = bands_[band].heights.read(window);
    if (matcher->layer().path.empty()) return values;
    const Patch<uint8_t> seen = seen_.read(window);
    const Patch<int32_t> ids = layout.polygons_at_centres(window, *matcher);
    window.for_each([&](CellIndex cell) {
      if (seen[cell] == 0 && ids[cell] == kNoPolygon) values[cell] = kNan;
    });
    return values;
  }

  bool is_height(const Figure& figure) const {
    const expr::Expression& value = measures_.series[figure.series].value;
    const std::string field = lower_case(value.field.name);
    return figure.kind != Figure::Kind::count && figure.kind != Figure::Kind::distinct &&
           value.kind == expr::Expression::Kind::field && (field == "z" || field == "hag");
  }

  const RasterOptions& options_;
  const Measures& measures_;

  std::atomic<uint64_t> points_{0};
  std::mutex mutex_;
  Window extent_;
  terrain::Grid<uint8_t> seen_;
  std::map<size_t, Distinct> distinct_;  ///< By series.
  std::vector<std::unique_ptr<CellTotals>> totals_;
  std::vector<FoldedTotals*> folded_;  ///< Those of `totals_` that are folded, by band.
  std::deque<terrain::HeightGrid> bands_;
};

}  // namespace

void RasterOptions::validate() {
  validate_grid();
  static_cast<void>(measures_of(*this));
}

void make_raster(const RasterOptions& options, Run& run) {
  const Measures measures = measures_of(options);
  run.execute([&] {
    create_grid_output(options, run);
    Rasteriser consumer(options, measures, run);
    run.scan(consumer);
  });
  const Counts& counts = run.report.counts;
  run.report.outcome =
      fmt::format("{} gave {} of {}", counted(counts.matched, "point"),
                  counted(measures.figures.size(), "band"), counted(counts.rows, "cell"));
}

}  // namespace pinpoly
