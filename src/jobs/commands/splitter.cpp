// `split`: each matched row is set aside for its outputs, which are written after the pass.
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>

#include "io/file/paths.hpp"
#include "jobs/backend_chooser.hpp"
#include "jobs/commands/command.hpp"
#include "jobs/commands/split_names.hpp"
#include "jobs/commands/spool.hpp"

namespace pinpoly {
namespace {

constexpr size_t kPairsAtOnce = 1 << 18;
/// GDAL opens several files for one.
constexpr size_t kMostOpenOutputs = 32;

class Splitter final : public Command {
 public:
  explicit Splitter(Context& context) : context_(&context) {}

  void start(const Matcher& matcher, Conversion* lead, Target* target) override {
    const Plan& plan = context_->plan;
    matcher_ = &matcher;
    const Results results(plan, matcher.layer(), context_->warnings);
    const NameTemplate pattern(plan.output);
    names_ = pattern.names(matcher.layer(), results.columns().all().front(),
                           target->choice.added_extension, context_->warnings);
    for (const std::string& path : names_.paths) target->outputs.check(path);
    target->outputs.stage_within(pattern.folder().empty() ? "." : pattern.folder());
    store_ = lead->make_store(names_.paths, *target);
    const size_t budget = memory_budget(plan.engine) / 2;
    spool_ = std::make_unique<Spool>(*store_, names_.paths.size(), budget,
                                     [=] { return target->outputs.create_scratch(); });
    latest_point_.assign(names_.paths.size(), UINT64_MAX);
  }

  std::optional<size_t> chunk_size(const Unit& /*unit*/) const override {
    return store_->chunk_size();
  }

  void encode(Passage& passage, size_t /*slot*/) override {
    matcher_->settle(passage);
    passage.kept.clear();
    for (uint32_t i = 0; i < passage.count; ++i) {
      if (passage.slot.ids[i] != kNoPolygon) passage.kept.push_back(i);
    }
    if (passage.kept.empty()) return;
    passage.state = store_->pick(*passage.chunk, passage.kept);
    passage.pairs.start(matcher_->index().view(), passage.coding, passage.slot.points,
                        passage.ids(), matcher_->rules().ranges, passage.heights);
    passage.pairs.advance(kPairsAtOnce);
  }

  void place(Passage& passage) override {
    if (passage.kept.empty()) return;
    const uint32_t first_row = spool_->hold(std::move(passage.state), passage.kept.size());
    uint32_t row = 0;
    for (PairList& pairs = passage.pairs;; pairs.advance(kPairsAtOnce)) {
      for (size_t i = 0; i < pairs.ids.size(); ++i) {
        if (pairs.ids[i] == kNoPolygon) continue;
        row += passage.kept[row] == pairs.points[i] ? 0 : 1;
        // A point in two polygons of one output goes there once.
        const uint32_t output = names_.output_of[pairs.ids[i]];
        if (std::exchange(latest_point_[output], points_ + row) == points_ + row) continue;
        spool_->send(first_row + row, output);
        ++passage.tally.counts.rows;
      }
      if (spool_->full()) spool_->spill(!pairs.done());
      if (pairs.done()) break;
    }
    points_ += passage.kept.size();
  }

  void finish(const Tally& /*all*/, Report& report) override {
    spool_->seal();
    std::atomic<size_t> next{0};
    std::atomic<size_t> written{0};
    const auto write = [&](size_t output) {
      // A file from an earlier run must not keep points that are no longer its own.
      if (!spool_->has_rows(output) && !context_->plan.keep_empty &&
          !status_of(names_.paths[output]))
        return;
      store_->write(output, spool_->pieces(output));
      ++written;
    };
    tbb::parallel_for(size_t{0}, std::min(thread_count(), kMostOpenOutputs), [&](size_t) {
      for (size_t output = next++; output < names_.paths.size(); output = next++)
        tbb::this_task_arena::isolate([&] { write(output); });
    });
    report.outputs = written;
  }

 private:
  Context* context_;
  const Matcher* matcher_ = nullptr;
  SplitNames names_;
  std::unique_ptr<RowStore> store_;
  std::unique_ptr<Spool> spool_;
  uint64_t points_ = 0;                 ///< Matched so far.
  std::vector<uint64_t> latest_point_;  ///< Of those, for each output.
};

}  // namespace

std::unique_ptr<Command> make_splitter(Context& context) {
  return std::make_unique<Splitter>(context);
}

}  // namespace pinpoly
