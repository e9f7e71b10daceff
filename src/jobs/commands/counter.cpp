// `stats`: the chosen points go to the backend with their values, and are totalled there or here.
#include <cmath>

#include "io/points/fields.hpp"
#include "jobs/commands/command.hpp"
#include "jobs/commands/totals.hpp"
#include "stats/cpu_reducer.hpp"
#include "support/text.hpp"

namespace pinpoly {
namespace {

/// In place of a field.
constexpr size_t kAboveGround = SIZE_MAX;

template <class T>
void keep_chosen(T* values, std::span<const uint8_t> flags) noexcept {
  T* kept = values;
  for (size_t i = 0; i < flags.size(); ++i) {
    *kept = values[i];
    kept += flags[i];
  }
}

class Counter final : public Command {
 public:
  explicit Counter(Context& context)
      : context_(&context), totals_(context.plan), on_cpu_(totals_.ledger) {
    const Plan& plan = context.plan;
    figure_names(plan);
    reduction_.ledger = &totals_.ledger;
    reduction_.recipe = {plan.choice.heights_by_polygon(), !plan.stats.by.empty(),
                         static_cast<uint32_t>(plan.stats.values.size()),
                         !plan.stats.percentiles.empty()};
  }

  void inspect(Unit& unit) override {
    const Plan& plan = context_->plan;
    PointSource& source = unit.source();
    for (const std::string& name : plan.stats.values) {
      if (lower_case(name) == "hag" && !plan.choice.terrain.empty()) {
        unit.fields.push_back(kAboveGround);
        continue;
      }
      if (lower_case(name) == "hag" && !find_field(source.fields(), name))
        throw UsageError(
            "{}: it has no field 'hag'\n  Give --terrain FILE.tif for heights above ground.",
            source.info().name);
      const bool height = lower_case(name) == "z" && !plan.choice.z.empty();
      unit.fields.push_back(height ? height_field(source, plan, "--value")
                                   : require_field(source, name, "--value"));
    }
    if (plan.stats.by.empty()) return;
    unit.fields.push_back(require_field(source, plan.stats.by, "--by"));
    if (source.fields()[unit.fields.back()].type == Field::Type::text)
      totals_.text_categories = true;
  }

  void start(const Matcher& matcher, Conversion* /*lead*/, Target* target) override {
    matcher_ = &matcher;
    target_ = target;
    reduction_.rules = matcher.rules();
    reduction_.polygons = matcher.layer().fids.size();
  }

  size_t columns() const noexcept override { return reduction_.recipe.columns(); }
  /// The search for the nearest polygon runs on the host, and needs the ids there.
  const Reduction* reduction() const noexcept override {
    return matcher_->finds_nearest() ? nullptr : &reduction_;
  }
  void use(ReducingBackend& backend) override { device_ = &backend; }

  void use(const std::vector<std::unique_ptr<LazDevice>>& codecs) override {
    codecs_ = codecs;
    if (reduction_.recipe.categories) totals_.set_aside_bytes();
  }

  void adopt(Passage& /*passage*/, Digest& digest) override {
    std::vector<std::string> names;
    for (uint32_t byte = 0; reduction_.recipe.categories && byte < 256; ++byte) {
      if (digest.counts.categories.has(byte)) names.push_back(std::to_string(byte));
    }
    totals_.number(names);
  }

  void prepare(Passage& passage) override {
    if (passage.count == 0) return;
    const stats::Recipe recipe = reduction_.recipe;
    const Unit& unit = *passage.unit;
    const auto column = [&](size_t i) { return passage.slot.columns + i * passage.column_stride; };
    if (recipe.heights) std::ranges::copy(passage.chosen.heights, column(0));
    passage.heights = column(0);
    for (uint32_t value = 0; value < recipe.values; ++value) {
      double* out = column(recipe.value_column(value));
      if (unit.fields[value] == kAboveGround) {
        std::ranges::copy(passage.chosen.heights, out);
      } else {
        read_numbers(unit.source(), *passage.chunk, unit.fields[value], out, passage.tally.faults);
      }
    }
    if (recipe.categories) {
      passage.categories.clear();
      unit.source().read_categories(*passage.chunk, unit.fields.back(), passage.categories);
      const std::vector<uint32_t> numbers = totals_.number(passage.categories.names);
      std::ranges::transform(passage.categories.codes, column(recipe.category_column()),
                             [&](uint32_t code) { return numbers[code]; });
    }
    if (passage.chosen.left_out == 0) return;
    // Order is of no account here, so the others need not cross the bus.
    const Buffer<uint8_t>& flags = passage.chosen.flags;
    passage.coding ? keep_chosen(static_cast<IntPoint*>(passage.slot.points), flags)
                   : keep_chosen(static_cast<Point*>(passage.slot.points), flags);
    for (size_t i = 0; i < recipe.columns(); ++i) keep_chosen(column(i), flags);
    passage.count -= std::exchange(passage.chosen.left_out, 0);
  }

  void encode(Passage& passage, size_t slot) override {
    uint64_t& matched = passage.tally.counts.matched;
    if (const auto counted = device_ != nullptr ? device_->matched(slot) : std::nullopt) {
      matched = *counted;
      return;
    }
    if (matcher_->finds_nearest()) matcher_->settle(passage);
    matched = on_cpu_.add(matcher_->index().view(),
                          reduction_.located(passage.slot, passage.column_stride, passage.coding),
                          passage.count);
  }

  void finish(const Tally& all, Report& report) override {
    if (device_ != nullptr) device_->drain();
    for (const auto& codec : codecs_) codec->drain();
    on_cpu_.drain();
    if (target_->choice.format == Format::totals)
      return write_totals(totals_, *matcher_, all.counts, report, *target_->file, context_->plan);
    report.counts.rows = write_table(totals_, *matcher_, *target_, *context_);
  }

 private:
  Context* context_;
  Totals totals_;
  stats::CpuReducer on_cpu_;
  Reduction reduction_;
  const Matcher* matcher_ = nullptr;
  Target* target_ = nullptr;
  ReducingBackend* device_ = nullptr;
  std::span<const std::unique_ptr<LazDevice>> codecs_;
};

}  // namespace

std::unique_ptr<Command> make_counter(Context& context) {
  return std::make_unique<Counter>(context);
}

}  // namespace pinpoly
