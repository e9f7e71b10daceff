#include "commands/terrain/terrain.hpp"

#include "index/locate_all.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using terrain::BlockCache;
using terrain::CellIndex;
using terrain::HeightGrid;
using terrain::Patch;
using terrain::Window;

constexpr double kToleranceMetres = 0.001;

Patch<double> cells_of(HeightGrid& grid, const RasterLayout& layout, const raster::Area& area,
                       const PolygonMatcher& matcher) {
  const int64_t y = layout.rows_fall ? layout.cells.height() - area.y - area.height : area.y;
  Patch<double> patch = grid.heights.read(
      Window{{area.x, y}, {area.x + area.width, y + area.height}}.moved(layout.cells.from));
  const auto row = [&](int64_t i) { return patch.cells.begin() + i * area.width; };
  for (int64_t i = 0; layout.rows_fall && i < area.height / 2; ++i)
    std::swap_ranges(row(i), row(i + 1), row(area.height - 1 - i));
  if (matcher.layer().path.empty()) return patch;

  std::vector<Point> centres;
  Window{{area.x, area.y}, {area.x + area.width, area.y + area.height}}.for_each(
      [&](CellIndex cell) {
        centres.push_back(layout.description.position_of(
            {static_cast<double>(cell.x) + 0.5, static_cast<double>(cell.y) + 0.5}));
      });
  if (layout.to_polygons != nullptr) layout.to_polygons->apply(centres.data(), centres.size(), {});
  std::vector<int32_t> ids(centres.size());
  locate_all(matcher.index().view(), centres, ids.data());
  for (size_t i = 0; i < ids.size(); ++i)
    patch.cells[i] = ids[i] == kNoPolygon ? std::nan("") : patch.cells[i];
  return patch;
}

void fill_raster(const TerrainOptions& options, Run& run) {
  JobFile& file = run.report.files.front();
  const std::string& path = file.input->path();
  require_usage(run.report.files.size() == 1,
                "terrain fills one raster, with no other input\n  Join several with gdalbuildvrt.");
  file.input->require(
      !options.resolution,
      "a raster keeps its own cells\n  Leave out --resolution, or resample it first.");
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
  layout.to_polygons = &matcher.mapping();
  matcher.mapping().warn_of_missing_grid(
      layout.description.position_of({static_cast<double>(layout.cells.width()) / 2,
                                      static_cast<double>(layout.cells.height()) / 2}),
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
  fill_and_write(grid, 0, layout, matcher, options, run);
  file.seconds = now();
}

}  // namespace

void fill_and_write(HeightGrid& grid, int64_t reach, const RasterLayout& layout,
                    const PolygonMatcher& matcher, const TerrainOptions& options, Run& run) {
  const raster::Description& description = layout.description;
  run.timed("outline", [&] {
    if (!options.extend) mark_outside(grid.marks, grid.extent, reach);
    mark_wanted(grid.marks, grid.extent);
  });
  const std::optional<Crs> crs = optional_crs(description.crs, description.name);
  const Unit unit = description.height_unit.value_or(crs ? crs->height_unit() : Unit{});
  const double tolerance = kToleranceMetres / unit.metres / std::abs(description.scale);
  run.note_convergence(
      run.timed("solve",
                [&] { return fill_holes(grid, tolerance, options.iterations, run.solver_for()); }),
      "filling of gaps");

  const auto read = [&](const raster::Area& area) {
    return cells_of(grid, layout, area, matcher).cells;
  };
  run.report.counts.rows = raster::write_cog(description, read, options.output,
                                             run.shared_output()->files, thread_count());
  if (run.report.counts.rows == 0)
    run.warnings.add("{}: no cell with a height lies in a polygon, so it holds no data",
                     options.output);
}

void TerrainOptions::validate() {
  filter.drops_withheld = true;
  RunOptions::validate(false);
  polygons.only_areas = true;
  const std::string lower = lower_case(output);
  if (lower.ends_with(".tif") || lower.ends_with(".tiff") || lower == "-") return;
  throw UsageError("{}: terrain writes one GeoTIFF for all inputs\n  Name a .tif file with -o.",
                   output);
}

void make_terrain(const TerrainOptions& options, Run& run) {
  bool from_raster = false;
  run.execute([&] {
    from_raster = std::ranges::any_of(
        run.report.files, [](const JobFile& file) { return is_raster(file.input->path()); });
    run.create_output({.path = options.output, .by_library = true});
    // A GPU that is demanded and missing is refused before any point is read.
    if (!options.dry_run) run.backends.solver(0);
    from_raster ? fill_raster(options, run) : run.scan(*make_height_sums(options, run));
  });
  const Counts& counts = run.report.counts;
  run.report.outcome =
      fmt::format("{} gave a terrain of {}",
                  counted(counts.matched, from_raster ? "known cell" : "ground point"),
                  counted(counts.rows, "cell"));
}

}  // namespace pinpoly
