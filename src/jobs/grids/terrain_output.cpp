#include "jobs/grids/terrain_output.hpp"

#include "index/locate_all.hpp"
#include "io/raster/reader.hpp"
#include "io/raster/writer.hpp"
#include "jobs/backend_chooser.hpp"

namespace pinpoly::grids {
namespace {

constexpr double kToleranceMetres = 0.001;

Patch<double> cells_of(Relief& relief, const Sheet& sheet, const raster::Area& area,
                       const Matcher& matcher) {
  const int64_t y = sheet.rows_fall ? sheet.cells.height() - area.y - area.height : area.y;
  Patch<double> patch = relief.heights.read(
      Window{{area.x, y}, {area.x + area.width, y + area.height}}.moved(sheet.cells.from));
  const auto row = [&](int64_t i) { return patch.cells.begin() + i * area.width; };
  for (int64_t i = 0; sheet.rows_fall && i < area.height / 2; ++i)
    std::swap_ranges(row(i), row(i + 1), row(area.height - 1 - i));
  if (!sheet.masked) return patch;

  std::vector<Point> centres;
  Window{{area.x, area.y}, {area.x + area.width, area.y + area.height}}.for_each([&](Spot cell) {
    centres.push_back(sheet.description.position_of(
        {static_cast<double>(cell.x) + 0.5, static_cast<double>(cell.y) + 0.5}));
  });
  if (sheet.alignment != nullptr) sheet.alignment->align(centres.data(), centres.size(), {});
  std::vector<int32_t> ids(centres.size());
  locate_all(matcher.index().view(), centres, ids.data());
  for (size_t i = 0; i < ids.size(); ++i)
    patch.cells[i] = ids[i] == kNoPolygon ? std::nan("") : patch.cells[i];
  return patch;
}

}  // namespace

void complete_terrain(Relief& relief, int64_t reach, const Sheet& sheet, const Matcher& matcher,
                      Target& target, SolverChoice& solvers, Context& context, Report& report) {
  const GridOptions& options = context.plan.grid;
  const raster::Description& description = sheet.description;
  context.timed("outline", [&] {
    if (!options.extend) mark_outside(relief.marks, relief.extent, reach);
    mark_wanted(relief.marks, relief.extent);
  });
  const double unit = description.crs.empty()
                          ? 1
                          : Crs::parse(description.crs, description.name).metres_per_height_unit();
  context.timed("solve", [&] {
    fill_holes(relief, kToleranceMetres / unit / std::abs(description.scale),
               options.iterations.value_or(200'000), solvers);
  });
  solvers.conclude(report);

  const auto read = [&](const raster::Area& area) {
    return cells_of(relief, sheet, area, matcher).cells;
  };
  report.counts.rows =
      raster::write_cog(description, read, target.choice.path, target.outputs, thread_count());
  if (report.counts.rows == 0)
    context.warnings.add("{}: no cell with a height lies in a polygon, so it holds no data",
                         target.choice.path);
}

void fill_raster(Context& context, Target& target, Report& report) {
  const Plan& plan = context.plan;
  FileResult& file = report.files.front();
  if (plan.grid.resolution)
    throw UsageError(
        "{}: a raster keeps its own cells\n  Leave out --resolution, or resample it first.",
        file.input);
  raster::Reader reader(file.input);
  Sheet sheet{reader.description(),
              {{0, 0}, {reader.description().width, reader.description().height}}};
  target.outputs.protect(reader.files());
  if (!plan.points_crs.empty())
    sheet.description.crs = Crs::parse(plan.points_crs, "--points-crs").wkt();
  file.output = target.choice.path;
  if (plan.batch.dry_run) {
    report.plan_text = fmt::format("terrain   {} -> {}\n", file.input, file.output);
    return;
  }
  SolverChoice solvers(context);
  const SourceInfo source{.name = file.input, .crs = sheet.description.crs};
  const Matcher matcher(context, {&source, 1}, Matcher::Use::all);
  sheet.masked = !plan.polygons.empty();
  sheet.alignment = &matcher.alignment(source);

  Relief relief(memory_budget(plan.engine) / 2);
  relief.extent = sheet.cells;
  // GDAL reads most formats best in whole rows.
  constexpr int64_t kWide = 8192;
  for (int64_t y = 0; y < relief.extent.to.y; y += Blocks::kSide) {
    for (int64_t x = 0; x < relief.extent.to.x; x += kWide) {
      const Window part = Window{{x, y}, {x + kWide, y + Blocks::kSide}}.within(relief.extent);
      Patch<double> heights(part, 0);
      Patch<uint8_t> marks(part, 0);
      reader.read({x, y, part.width(), part.height()}, heights.cells.data());
      part.for_each([&](Spot cell) {
        marks[cell] = std::isnan(heights[cell]) ? 0 : mark::kSeen | mark::kKnown;
        file.counts += {1, marks[cell] != 0 ? 1U : 0U};
      });
      relief.heights.write(heights, part);
      relief.marks.write(marks, part);
    }
  }
  if (file.counts.matched == 0)
    throw Error("{}: no cell has a height, so there is nothing to fill from", file.input);
  report.counts = file.counts;
  report.from_raster = true;
  complete_terrain(relief, 0, sheet, matcher, target, solvers, context, report);
  report.polygons = report.polygons_indexed = matcher.layer().features;
  report.outputs = 1;
  file.status = FileResult::Status::done;
  file.seconds = now();
}

}  // namespace pinpoly::grids
