#include "commands/terrain/terrain.hpp"

#include "commands/raster/grid_output.hpp"
#include "commands/terrain/waters.hpp"
#include "support/text.hpp"
#include "terrain/islands.hpp"

namespace pinpoly {
namespace {

using terrain::BlockCache;
using terrain::CellIndex;
using terrain::HeightGrid;
using terrain::Patch;
using terrain::Window;

constexpr double kToleranceMetres = 0.001;

void fill_raster(TerrainBuilder& builder, Run& run) {
  const TerrainOptions& options = builder.options;
  JobFile& file = run.report.files.front();
  const std::string& path = file.input->path();
  require_usage(run.report.files.size() == 1,
                "terrain fills one raster, with no other input\n  Join several with gdalbuildvrt.");
  file.input->require(
      !options.resolution && !options.method,
      "a raster keeps its own cells\n  Leave out --resolution and --method, or resample it first.");
  raster::Reader reader(path, run.warnings);
  RasterLayout layout{reader.description(),
                      {{0, 0}, {reader.description().width, reader.description().height}}};
  run.protected_files.add(reader.files());
  if (!options.read.crs.empty())
    layout.description.crs = Crs::parse(options.read.crs, "--points-crs").wkt();
  if (options.dry_run) {
    run.report.plan_text = fmt::format("terrain   {} -> {}\n", path, file.output);
    return;
  }
  const SourceInfo source{
      .name = path, .crs = layout.description.crs, .crs_lack = layout.description.crs_lack};
  const PolygonMatcher matcher(run.read_layer({}), options.polygons.match, {&source, 1}, run);
  matcher.mapping().warn_of_missing_grid(layout.position_of(layout.cells.centre().centre()),
                                         run.warnings);

  HeightGrid grid(run.memory() / 2);
  grid.extent = layout.cells;
  // GDAL reads most formats best in whole rows.
  constexpr int64_t kWide = 8192;
  for (int64_t y = 0; y < grid.extent.to.y; y += BlockCache::kSide) {
    for (int64_t x = 0; x < grid.extent.to.x; x += kWide) {
      const Window part = Window{{x, y}, {x + kWide, y + BlockCache::kSide}}.within(grid.extent);
      Patch<double> heights(part, 0);
      Patch<uint8_t> marks(part, 0);
      reader.read({x, y, part.width(), part.height()}, heights.cells.data());
      part.for_each([&](CellIndex cell) {
        marks[cell] = std::isnan(heights[cell]) ? 0 : terrain::mark::kSeen | terrain::mark::kKnown;
        file.counts += {1, marks[cell] != 0 ? 1U : 0U};
      });
      grid.heights.write(heights, part);
      grid.marks.write(marks, part);
    }
  }
  if (file.counts.matched == 0)
    throw Error("{}: no cell has a height, so there is nothing to fill from", path);
  run.report.counts = file.counts;
  builder.build(grid, {layout, &matcher, &matcher.mapping()});
  file.seconds = now();
}

}  // namespace

TerrainBuilder::TerrainBuilder(const TerrainOptions& own_options, Run& run)
    : options(own_options), run_(run) {
  if (options.water.path.empty()) return;
  water_ = run.timed("polygons", [&] { return read_polygons(options.water, run.warnings); });
  run.protected_files.add(water_->files);
}

void TerrainBuilder::build(HeightGrid& grid, const Source& source) {
  run_.callbacks.phase("finding the outline");
  std::optional<Waters> waters;
  if (water_)
    waters.emplace(std::move(*water_), !options.water.name.empty(), options.level_from,
                   source.layout, grid, run_);
  run_.timed("outline", [&] {
    if (!options.extend) mark_outside(grid.marks, grid.extent, source.reach);
    mark_wanted(grid.marks, grid.extent);
  });
  source.estimate();

  const double tolerance =
      kToleranceMetres / std::abs(source.layout.description.metres_per_value());
  terrain::Progress progress;
  const auto fill = [&] {
    const Stage stage(run_.timeline, "solve");
    progress.add(fill_holes(grid, tolerance, options.iterations, run_.solver_for()));
  };
  run_.callbacks.phase("filling the gaps");
  fill();
  if (waters) {
    run_.callbacks.phase("flattening the water");
    run_.timed("flatten", [&] { waters->flatten(); });
    fill();
  }
  run_.note_convergence(progress, "filling of gaps");
  cover_islands(grid);
  write(grid, source);
}

void TerrainBuilder::write(HeightGrid& grid, const Source& source) {
  const auto cells_of = [&](const Window& window) {
    Patch<double> heights = grid.heights.read(window);
    if (source.polygons->layer().path.empty()) return heights;
    const Patch<int32_t> ids =
        source.layout.polygons_at_centres(window, *source.polygons, source.to_polygons);
    window.for_each([&](CellIndex cell) {
      if (ids[cell] == kNoPolygon) heights[cell] = std::nan("");
    });
    return heights;
  };
  const GridBand band{"", source.layout.description.unit, cells_of};
  if (!write_grid(source.layout, {&band, 1}, options, run_))
    run_.warnings.add("{}: no cell with a height lies in a polygon, so it holds no data",
                      options.output);
}

void TerrainOptions::validate() {
  validate_grid();
  polygons.only_areas = true;
  water.takes_outlines = true;
  if (!level_from.empty()) water.fields = {level_from};
  if (is_polygon_text(water.path)) {
    water.name = "the text of --flatten";
  } else if (!water.path.empty()) {
    own_layers = {water.path};
  }
}

void make_terrain(const TerrainOptions& options, Run& run) {
  bool from_raster = false;
  run.execute([&] {
    from_raster = std::ranges::any_of(
        run.report.files, [](const JobFile& file) { return is_raster(file.input->path()); });
    TerrainBuilder builder(options, run);
    create_grid_output(options, run);
    // A GPU that is demanded and missing is refused before any point is read.
    if (!options.dry_run) run.backends.solver(0);
    run.callbacks.phase("reading");
    from_raster ? fill_raster(builder, run) : run.scan(*make_height_sums(builder, run));
  });
  const Counts& counts = run.report.counts;
  run.report.outcome =
      fmt::format("{} gave a terrain of {}",
                  counted(counts.matched, from_raster ? "known cell" : "ground point"),
                  counted(counts.rows, "cell"));
}

}  // namespace pinpoly
