// `classify` and `clip`: the points go to a sink, in their order.
#include <algorithm>

#include "jobs/commands/command.hpp"

namespace pinpoly {
namespace {

class Rewriter final : public Command {
 public:
  explicit Rewriter(Context& context) : context_(&context) {}

  void start(const Matcher& matcher, Conversion* lead, Target* target) override {
    matcher_ = &matcher;
    results_ = std::make_unique<Results>(context_->plan, matcher.layer(), context_->warnings);
    measures_ = std::ranges::count_if(results_->columns().all(), &Column::is_measure);
    if (target != nullptr) shared_ = lead->make_sink(*results_, *target);
  }

  void attach(Unit& unit) override {
    if (!shared_) unit.own_sink = unit.conversion->make_sink(*results_, *unit.target);
    unit.sink = shared_ ? shared_.get() : unit.own_sink.get();
  }

  std::optional<size_t> chunk_size(const Unit& unit) const override {
    return unit.sink->chunk_size();
  }

  void encode(Passage& passage, size_t /*slot*/) override {
    matcher_->settle(passage);
    const PointSink& sink = *passage.unit->sink;
    if (context_->plan.verb == Verb::clip) return encode_kept(passage);
    gather_measures(passage);
    if (!matcher_->rules().every) {
      passage.tally.counts.rows = passage.chunk->points;
      return sink.encode(*passage.chunk, {.ids = passage.ids(), .measures = measures(passage)});
    }
    passage.pairs.start(matcher_->index().view(), passage.coding, passage.slot.points,
                        passage.ids(), matcher_->rules().ranges, passage.heights);
    passage.most_pairs =
        PointSink::kStretchBytes / std::max<size_t>(sink.longest_record(*passage.chunk), 64);
    encode_pairs(passage);
  }

  void adopt(Passage& passage, Digest& digest) override {
    passage.tally.counts.rows =
        context_->plan.verb == Verb::clip ? digest.counts.kept : passage.chunk->points;
    dynamic_cast<const las::RecodingSink&>(*passage.unit->sink)
        .adopt(static_cast<las::Records&>(*passage.chunk), std::move(digest.recoded));
  }

  void place(Passage& passage) override {
    PointSink& sink = *passage.unit->sink;
    sink.place(*passage.chunk);
    // Pairs beyond what a slot holds go out here, a stretch at a time, while other chunks wait.
    while (!passage.pairs.done()) {
      sink.write(*passage.chunk);
      encode_pairs(passage);
      sink.place(*passage.chunk);
    }
  }

  void write(Passage& passage) override { passage.unit->sink->write(*passage.chunk); }

  void finish(const Tally& all, Report& /*report*/) override {
    if (context_->plan.invert && all.counts.rows == 0 && all.counts.points > 0)
      context_->warnings.add("every point lies in a polygon, so --invert leaves none");
    if (shared_) shared_->finish();
  }

 private:
  void encode_kept(Passage& passage) const {
    std::vector<uint32_t>& kept = passage.kept;
    kept.resize(passage.count + 1);
    const bool invert = context_->plan.invert;
    size_t count = 0;
    for (uint32_t i = 0; i < passage.count; ++i) {
      kept[count] = i;
      count += (passage.slot.ids[i] == kNoPolygon) == invert ? 1 : 0;
    }
    kept.resize(passage.tally.counts.rows = count);
    passage.unit->sink->encode(*passage.chunk, {passage.ids().first(count), kept});
  }

  Measures measures(const Passage& passage) const noexcept {
    return passage.count == 0 ? Measures{} : Measures{passage.measures.data(), measures_};
  }

  void gather_measures(Passage& passage) const {
    passage.measures.resize(passage.count * measures_);
    for (size_t column = 0; column < measures_; ++column) {
      const bool distance = column == 0 && matcher_->finds_nearest();
      const Buffer<double>& values = distance ? passage.distances : passage.chosen.heights;
      for (size_t i = 0; i < passage.count; ++i)
        passage.measures[i * measures_ + column] = values[i];
    }
  }

  void encode_pairs(Passage& passage) const {
    PairList& pairs = passage.pairs;
    pairs.advance(passage.most_pairs);
    passage.tally.counts.rows += pairs.ids.size();
    passage.unit->sink->encode(
        *passage.chunk, {pairs.ids, pairs.points, pairs.resumes, pairs.done(), measures(passage)});
  }

  Context* context_;
  const Matcher* matcher_ = nullptr;
  std::unique_ptr<Results> results_;
  size_t measures_ = 0;  ///< The distance, the height above ground, or both.
  std::unique_ptr<PointSink> shared_;
};

}  // namespace

std::unique_ptr<Command> make_rewriter(Context& context) {
  return std::make_unique<Rewriter>(context);
}

}  // namespace pinpoly
