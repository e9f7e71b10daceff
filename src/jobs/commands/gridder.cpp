// `terrain`: the ground points' heights are summed in cells, and the gaps are filled at the end.
#include <set>

#include "jobs/backend_chooser.hpp"
#include "jobs/commands/command.hpp"
#include "jobs/grids/frame.hpp"
#include "jobs/grids/terrain_output.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using grids::Blocks;
using grids::Spot;
using grids::Window;

/// Heights are summed as integers, so that their order does not matter.
constexpr double kStepsInUnit = 0x1p16;
constexpr double kGreatestHeight = 1e7;
/// Points this many cells from the polygons' box still help to fill holes within it.
constexpr int64_t kMargin = 256;
/// A gap in the outer edge that is up to twice as wide counts as a hole.
constexpr double kReachMetres = 3;
constexpr int64_t kDistrict = 1024;

struct Sum {
  int64_t steps = 0;
  uint32_t ground = 0;
  uint32_t seen = 0;
};

/// What a square of cells, or several that touch, holds.
struct District {
  Window used;
  uint64_t cells = 0;
  uint64_t blocks = 0;

  void add(const District& other) noexcept {
    used.add(other.used);
    cells += other.cells;
    blocks += other.blocks;
  }
};

class Gridder final : public Command {
 public:
  explicit Gridder(Context& context)
      : context_(&context), sums_({}, memory_budget(context.plan.engine) / 4) {}

  /// The fields are the height, and the class if only the ground's is wanted.
  void inspect(Unit& unit) override {
    PointSource& source = unit.source();
    unit.fields = {height_field(source, context_->plan, "terrain")};
    if (context_->plan.choice.only_classes.empty() && find_class_field(source))
      unit.fields.push_back(class_field(source, "terrain"));
  }

  void start(const Matcher& matcher, Conversion* lead, Target* target) override {
    const Plan& plan = context_->plan;
    matcher_ = &matcher;
    target_ = target;
    solvers_ = std::make_unique<grids::SolverChoice>(*context_);
    name_ = lead != nullptr && !context_->batch ? lead->source().info().name : "the input";
    const std::optional<Crs>& crs = matcher.any_alignment().crs();
    if (!crs) grids::warn_of_no_crs(name_, context_->warnings);
    frame_ = {crs, resolution()};
    if (!plan.polygons.empty()) limit_ = frame_.cells(matcher.index().bounds());
  }

  void encode(Passage& passage, size_t /*slot*/) override {
    const Unit& unit = *passage.unit;
    const size_t count = passage.count;
    Buffer<double>& values = passage.chosen.scratch;
    values.assign(2 * count, Results::kGroundClass);
    for (size_t i = 0; i < unit.fields.size() && count > 0; ++i)
      read_numbers(unit.source(), *passage.chunk, unit.fields[i], &values[i * count],
                   passage.tally.faults);
    const uint64_t seen = points_ += count;
    const Window near = limit_ ? limit_->grown(kMargin) : Window{};
    for (size_t first = 0; first < count; first += grids::kPointsBetweenChecks) {
      grids::require_dense(sums_.blocks(), seen, unit.source().info().name);
      grids::Grid<Sum>::Cursor cursor(sums_);
      for (size_t i = first; i < std::min(first + grids::kPointsBetweenChecks, count); ++i) {
        const Point place = frame_.place(point_at(passage.slot.points, passage.coding, i));
        if (!grids::is_on_grid(place) || (limit_ && !near.holds(grids::cell_at(place)))) continue;
        Sum& sum = cursor.edit(grids::cell_at(place));
        sum.seen = 1;
        if (!passage.chosen[i] || values[count + i] != Results::kGroundClass) continue;
        if (!(std::abs(values[i]) < kGreatestHeight)) {
          ++passage.tally.faults["without a usable height, left out"];
          continue;
        }
        sum.steps += std::llround(values[i] * kStepsInUnit);
        ++sum.ground;
        ++passage.tally.counts.matched;
      }
    }
  }

  void finish(const Tally& all, Report& report) override {
    const Plan& plan = context_->plan;
    if (all.counts.matched == 0) {
      throw Error(
          "{}: it has no ground point{}\n  Run `pinpoly ground` first, or name other classes with "
          "--only-class.",
          name_, limit_ ? " near the polygons" : "");
    }
    const District whole = without_strays();
    grids::Relief relief(memory_budget(plan.engine) / 2);
    relief.extent = whole.used;
    if (limit_ && plan.grid.extend) relief.extent.add(*limit_);
    require_compact(relief.extent, whole);
    warn_if_sparse(relief.extent, whole);
    for (const Spot block : sums_.blocks().keys()) {
      if (!strays_.contains(block.over(kDistrict / Blocks::kSide))) average(block, relief);
    }

    grids::Sheet sheet{.cells = limit_.value_or(relief.extent).within(relief.extent),
                       .rows_fall = true,
                       .masked = limit_.has_value()};
    if (sheet.cells.empty()) throw Error("{}: no point lies in the polygons' box", name_);
    const std::optional<Crs>& crs = matcher_->any_alignment().crs();
    const double side = frame_.side;
    sheet.description = {name_,
                         sheet.cells.width(),
                         sheet.cells.height(),
                         crs ? crs->wkt() : "",
                         true,
                         {static_cast<double>(sheet.cells.from.x) * side, side, 0,
                          static_cast<double>(sheet.cells.to.y) * side, 0, -side}};
    grids::complete_terrain(relief, reach(whole), sheet, *matcher_, *target_, *solvers_, *context_,
                            report);
  }

 private:
  double resolution() const noexcept { return context_->plan.grid.resolution.value_or(1); }

  std::map<Spot, District> districts() {
    std::map<Spot, District> all;
    for (const Spot block : sums_.blocks().keys()) {
      District& own = all[block.over(kDistrict / Blocks::kSide)];
      const grids::Patch<Sum> patch = sums_.read(Window::of(block, Blocks::kSide));
      patch.window.for_each([&](Spot cell) {
        if (patch[cell].seen != 0) own.add({Window::of(cell, 1), 1});
      });
      ++own.blocks;
    }
    return all;
  }

  /// A stray is a group of districts, apart from all others, with hardly any of the cells.
  District without_strays() {
    constexpr uint64_t kMostStrayCells = 100;
    std::map<Spot, District> left = districts();
    uint64_t cells = 0;
    for (const auto& entry : left) cells += entry.second.cells;
    std::vector<std::pair<District, std::vector<Spot>>> groups;
    while (!left.empty()) {
      auto& [group, keys] = groups.emplace_back(District{}, std::vector{left.begin()->first});
      group = left.extract(left.begin()).mapped();
      for (size_t i = 0; i < keys.size(); ++i) {
        for (const Spot next : Window::of(keys[i], 1).grown(1).squares(1)) {
          if (!left.contains(next)) continue;
          group.add(left.extract(next).mapped());
          keys.push_back(next);
        }
      }
    }
    District kept;
    District dropped;
    for (const auto& [group, keys] : groups) {
      const bool stray = group.cells <= kMostStrayCells;
      (stray ? dropped : kept).add(group);
      if (stray) strays_.insert(keys.begin(), keys.end());
    }
    if (dropped.cells > cells / 20) {
      strays_.clear();
      kept.add(dropped);
    } else if (dropped.cells > 0) {
      context_->warnings.add("{}: left out the points of {} far from all others", name_,
                             counted(dropped.cells, "cell"));
    }
    return kept;
  }

  void require_compact(const Window& extent, const District& whole) const {
    const double cells = static_cast<double>(extent.width()) * static_cast<double>(extent.height());
    const double used = static_cast<double>(whole.blocks) * Blocks::kSide * Blocks::kSide;
    if (std::max(extent.width(), extent.height()) < INT32_MAX / 2 &&
        cells <= std::max(1e9, 200 * used))
      return;
    throw Error(
        "{}: its terrain would be {} by {} cells, nearly all empty\n  Choose a part with --bbox, "
        "or raise --resolution.",
        name_, with_commas(extent.width()), with_commas(extent.height()));
  }

  /// Such a grid is one wide hole, which is the slowest thing to fill.
  void warn_if_sparse(const Window& extent, const District& whole) const {
    const double cells = static_cast<double>(extent.width()) * static_cast<double>(extent.height());
    const double apart = spacing(whole);
    if (cells <= 4e6 || apart <= 50) return;
    context_->warnings.add(
        "{}: its points lie about {:.0f} cells apart, so filling is slow and adds no detail\n  "
        "Raise --resolution.",
        name_, apart);
  }

  void average(Spot block, grids::Relief& relief) {
    const grids::Patch<Sum> sums = sums_.read(Window::of(block, Blocks::kSide));
    grids::Patch<double> heights(sums.window, std::nan(""));
    grids::Patch<uint8_t> marks(sums.window, 0);
    for (size_t i = 0; const Sum& sum : sums.cells) {
      if (sum.ground > 0)
        heights.cells[i] = static_cast<double>(sum.steps) / kStepsInUnit / sum.ground;
      marks.cells[i++] =
          (sum.seen != 0 ? grids::mark::kSeen : 0) | (sum.ground > 0 ? grids::mark::kKnown : 0);
    }
    relief.heights.write(heights, sums.window);
    relief.marks.write(marks, sums.window);
  }

  /// In cells, if the points were spread evenly.
  static double spacing(const District& whole) {
    const double area =
        std::min(static_cast<double>(whole.used.width()) * static_cast<double>(whole.used.height()),
                 static_cast<double>(whole.blocks) * Blocks::kSide * Blocks::kSide);
    return std::sqrt(area / static_cast<double>(whole.cells));
  }

  /// Sparse points need more, or all the gaps between them would lead outside.
  int64_t reach(const District& whole) const {
    return static_cast<int64_t>(
        std::min(std::ceil(std::max(kReachMetres / resolution(), 1.5 * spacing(whole))), 256.0));
  }

  Context* context_;
  const Matcher* matcher_ = nullptr;
  Target* target_ = nullptr;
  std::string name_;
  grids::Frame frame_{std::nullopt, 1};
  std::optional<Window> limit_;
  std::unique_ptr<grids::SolverChoice> solvers_;

  std::atomic<uint64_t> points_{0};
  grids::Grid<Sum> sums_;
  std::set<Spot> strays_;
};

}  // namespace

std::unique_ptr<Command> make_gridder(Context& context) {
  return std::make_unique<Gridder>(context);
}

}  // namespace pinpoly
