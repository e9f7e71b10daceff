// `preview`: every point is counted in a grid, under a tag that decides its colour.
#include <algorithm>
#include <bit>
#include <numeric>

#include "io/file/paths.hpp"
#include "io/points/parse.hpp"
#include "jobs/commands/command.hpp"
#include "picture/palette.hpp"
#include "picture/view.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

using picture::Colour;

/// A tag is a height above a key, so a square takes the colour of its highest point. Key 0 is grey.
uint64_t tag_of(double height, uint32_t key) noexcept {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(std::isnan(height) ? 0 : height));
  return key == 0 ? 0 : (uint64_t{bits >> 31 != 0 ? ~bits : bits | 1U << 31} << 32) | key;
}

double height_of(uint64_t tag) noexcept {
  const auto bits = static_cast<uint32_t>(tag >> 32);
  return tag == 0 ? kNan : std::bit_cast<float>(bits >> 31 != 0 ? bits ^ 1U << 31 : ~bits);
}

struct Counted {
  picture::DensityGrid grid;
  std::vector<std::pair<uint32_t, uint64_t>> runs;  ///< Keys, and how many points had them.
};

class Previewer final : public Command {
 public:
  explicit Previewer(Context& context) : context_(&context), colouring_(context.plan.colouring) {
    if (!colouring_ && !context.plan.polygons.empty()) colouring_ = Colouring::polygon;
  }

  /// The fields are the height, if there is one, and before it any class.
  void inspect(Unit& unit) override {
    const Plan& plan = context_->plan;
    if (colouring_ == Colouring::polygon) return;
    if (colouring_ == Colouring::classes)
      unit.fields.push_back(class_field(unit.source(), "--colour-by class"));
    if (colouring_ == Colouring::height || find_height_field(unit.source(), plan))
      unit.fields.push_back(height_field(unit.source(), plan, "--colour-by height"));
  }

  void start(const Matcher& matcher, Conversion* /*lead*/, Target* target) override {
    matcher_ = &matcher;
    target_ = target;
    points_.resize(257);
    if (colouring_ != Colouring::polygon) return;
    const Results results(context_->plan, matcher.layer(), context_->warnings);
    const Column& ids = results.columns().all().front();
    for (size_t p = 0; p < ids.size(); ++p) keys_.push_back(labels_.code(ids.text(p)));
    points_.resize(labels_.names.size() + 1);
  }

  void prepare(Passage& passage) override {
    const std::vector<size_t>& fields = passage.unit->fields;
    Buffer<double>& values = passage.chosen.scratch;
    values.resize(fields.size() * passage.count);
    for (size_t i = 0; i < fields.size() && passage.count > 0; ++i)
      read_numbers(passage.unit->source(), *passage.chunk, fields[i], &values[i * passage.count],
                   passage.tally.faults);
  }

  void encode(Passage& passage, size_t /*slot*/) override {
    matcher_->settle(passage);
    const size_t count = passage.count;
    const bool classes = colouring_ == Colouring::classes;
    const double* values = passage.chosen.scratch.data();
    const bool heights = passage.unit->fields.size() > (classes ? 1 : 0);
    auto& [grid, runs] = passage.state.emplace<Counted>(picture::DensityGrid(side_));
    for (size_t i = 0; i < count; ++i) {
      const Point p = point_at(passage.slot.points, passage.coding, i);
      if (!usable(p)) continue;
      const double height = heights ? values[(classes ? count : 0) + i] : kNan;
      uint32_t key = passage.chosen[i] && !std::isnan(height) ? 1 : 0;
      if (colouring_ == Colouring::polygon)
        key = passage.slot.ids[i] < 0 ? 0 : keys_[passage.slot.ids[i]];
      if (classes)
        key = passage.chosen[i] && values[i] >= 0 && values[i] < 256
                  ? static_cast<uint32_t>(values[i]) + 1
                  : 0;
      grid.add({p, 1, tag_of(height, key)});
      if (runs.empty() || runs.back().first != key) runs.emplace_back(key, 0);
      ++runs.back().second;
    }
  }

  void place(Passage& passage) override {
    const auto& [grid, runs] = std::any_cast<const Counted&>(passage.state);
    grid_.add(grid);
    grid_.fit(context_->plan.picture_size * context_->plan.picture_size * 3 / 2);
    side_ = grid_.side();
    for (const auto& [key, count] : runs) points_[key] += count;
  }

  void finish(const Tally& all, Report& report) override {
    const Plan& plan = context_->plan;
    const CrsMapping& alignment = matcher_->any_alignment();
    const std::optional<Crs>& crs = alignment.crs();
    const bool has_polygons = !plan.polygons.empty();
    picture::Map map{.size = static_cast<int>(plan.picture_size),
                     .spots = grid_.spots(),
                     .spot_side = grid_.side(),
                     .polygons = has_polygons ? &alignment.polygons() : nullptr,
                     .geographic = crs && crs->geographic(),
                     .nothing_matches = has_polygons && all.counts.matched == 0,
                     .title = report.files.size() == 1 ? name_of(report.files.front().input)
                                                       : counted(report.files.size(), "file")};
    std::string counts = counted(all.counts.points, "point");
    if (has_polygons) {
      map.title += " and " + name_of(matcher_->layer().path);
      counts += fmt::format(", {} of them in {}", with_commas(all.counts.matched),
                            counted(matcher_->layer().features, "polygon"));
    }
    map.notes = {counts + ". Darker is denser.", crs ? crs->description() : "No CRS"};
    if (const uint64_t lost = all.counts.points - std::reduce(points_.begin(), points_.end()))
      map.notes.push_back("Without a usable position: " + counted(lost, "point"));
    if (map.nothing_matches && all.counts.points > 0)
      map.alarm = "No point lies in any polygon. Check the CRS of both, and the order of x and y.";
    colouring_.value_or(Colouring::height) == Colouring::height ? colour_by_height(map)
                                                                : colour_by_key(map);
    target_->file->append(picture::draw_png(std::move(map)));
  }

 private:
  void colour_by_height(picture::Map& map) const {
    if (points_[1] == 0) {
      map.colour = [](uint64_t) { return picture::distinct_colour(0); };
      map.legend = {{picture::distinct_colour(0), "points", points_[0]}};
      return;
    }
    const auto height = [](const picture::Spot& spot) { return height_of(spot.top); };
    const double low = picture::quantile(map.spots, height, 0.01);
    const double high = std::max(picture::quantile(map.spots, height, 0.99),
                                 low + std::max(1e-3, std::abs(low) * 1e-5));
    map.legend_title = "Height";
    map.ramp = {low, high};
    map.colour = [=](uint64_t tag) {
      return tag == 0 ? picture::kUnmatchedColour
                      : picture::ramp_colour((height_of(tag) - low) / (high - low));
    };
    if (points_[0] > 0) map.legend = {{picture::kUnmatchedColour, "not chosen", points_[0]}};
  }

  /// The keys with most points get the legend's lines, and colours of their own.
  void colour_by_key(picture::Map& map) const {
    const bool classes = colouring_ == Colouring::classes;
    std::vector<uint32_t> order;
    for (uint32_t key = 1; key < points_.size(); ++key) {
      if (points_[key] > 0) order.push_back(key);
    }
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t key) { return points_[key]; });
    std::vector<Colour> colours(points_.size(), picture::kUnmatchedColour);
    uint64_t others = 0;
    for (size_t rank = 0; rank < order.size(); ++rank) {
      const uint32_t key = order[rank];
      const int number = static_cast<int>(key) - 1;
      colours[key] = classes ? picture::class_colour(number) : picture::distinct_colour(rank);
      if (rank >= picture::kDistinctColours) {
        others += points_[key];
      } else {
        map.legend.push_back({colours[key],
                              classes ? picture::class_label(number) : labels_.names[number],
                              points_[key]});
      }
    }
    if (others > 0)
      map.legend.push_back(
          {{}, counted(order.size() - picture::kDistinctColours, "other"), others});
    if (points_[0] > 0)
      map.legend.push_back({colours[0], classes ? "not chosen" : "unmatched", points_[0]});
    const std::string& id = context_->plan.id;
    map.legend_title =
        classes ? "Points by class" : "Points by " + (id.empty() ? "polygon_id" : id);
    map.colour = [colours = std::move(colours)](uint64_t tag) {
      return colours[static_cast<uint32_t>(tag)];
    };
  }

  Context* context_;
  std::optional<Colouring> colouring_;
  const Matcher* matcher_ = nullptr;
  Target* target_ = nullptr;
  Categories labels_;
  std::vector<uint32_t> keys_;    ///< For each polygon.
  std::vector<uint64_t> points_;  ///< For each key.
  picture::DensityGrid grid_;
  std::atomic<double> side_{picture::DensityGrid::kFinestSide};
};

}  // namespace

std::unique_ptr<Command> make_previewer(Context& context) {
  return std::make_unique<Previewer>(context);
}

}  // namespace pinpoly
