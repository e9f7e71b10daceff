// `ground`: a pass of its own finds the ground, and the job's pass then sets the classes.
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_for_each.h>

#include "io/las/las_source.hpp"
#include "jobs/backend_chooser.hpp"
#include "jobs/commands/command.hpp"
#include "jobs/grids/ground_model.hpp"

namespace pinpoly {
namespace {

using grids::GroundModel;

/// NaN for each point that is not chosen.
void read_heights(const PointSource& source, const Chunk& chunk, size_t field, Chosen& chosen) {
  chosen.heights.resize(chunk.points);
  source.read_numbers(chunk, field, chosen.heights.data());
  for (size_t i = 0; chosen.left_out > 0 && i < chunk.points; ++i) {
    if (!chosen[i]) chosen.heights[i] = std::nan("");
  }
}

class Grounder final : public Command {
 public:
  Grounder(Context& context, const Report& report) : context_(&context), report_(&report) {}

  void inspect(Unit& unit) override {
    unit.fields = {height_field(unit.source(), context_->plan, "ground"),
                   class_field(unit.source(), "ground")};
  }

  void start(const Matcher& matcher, Conversion* lead, Target* target) override {
    solvers_ = std::make_unique<grids::SolverChoice>(*context_);
    std::set<std::string> own;
    std::set<std::string> neighbours;
    for (const FileResult& file : report_->files) {
      if (file.status != FileResult::Status::pending) continue;
      own.insert(context_->batch ? file.input : lead->source().info().name);
      neighbours.insert(file.neighbours.begin(), file.neighbours.end());
    }
    std::erase_if(neighbours, [&](const std::string& path) { return own.contains(path); });
    // What a damaged file has added cannot be taken out, so all starts again without it.
    do {
      models_.clear();
      decoded_.clear();
      decoded_bytes_ = 0;
      failed_again_ = false;
      gather(own, true);
      for (auto& entry : models_) entry.second->choose_tiles();
      gather(neighbours, false);
    } while (failed_again_);
    for (const std::string& path : neighbours) {
      if (failures_.contains(path))
        context_->warnings.add("{}: it cannot be read, so its neighbours do without its points",
                               path);
    }
    for (auto& entry : models_) entry.second->solve(*solvers_, context_->timeline);

    results_ = std::make_unique<Results>(context_->plan, matcher.layer(), context_->warnings);
    if (target != nullptr) shared_ = lead->make_sink(*results_, *target);
  }

  void attach(Unit& unit) override {
    if (const auto failure = failures_.find(unit.result->input); failure != failures_.end())
      std::rethrow_exception(failure->second);
    reuse_decoded(unit.source());
    if (!shared_) unit.own_sink = unit.conversion->make_sink(*results_, *unit.target);
    unit.sink = shared_ ? shared_.get() : unit.own_sink.get();
  }

  std::optional<size_t> chunk_size(const Unit& unit) const override {
    return unit.sink->chunk_size();
  }

  void encode(Passage& passage, size_t /*slot*/) override {
    const Unit& unit = *passage.unit;
    const PointSource& source = unit.source();
    const std::span<int32_t> ids = passage.ids();
    Buffer<double>& classes = passage.chosen.scratch;
    classes.resize(ids.size());
    source.read_numbers(*passage.chunk, unit.fields[1], classes.data());
    std::ranges::transform(classes, ids.begin(), [](double old) {
      return old == Results::kGroundClass ? Results::kNoLongerGround : kNoPolygon;
    });
    read_heights(source, *passage.chunk, unit.fields[0], passage.chosen);
    model_for(source.info())
        .for_each_ground_point({static_cast<const IntPoint*>(passage.slot.points), ids.size()},
                               passage.coding.value_or(Scaling{}), passage.chosen.heights.data(),
                               [&](size_t i) { ids[i] = Results::kGround; });
    passage.tally.counts = {
        ids.size(), static_cast<uint64_t>(std::ranges::count(ids, Results::kGround)), ids.size()};
    unit.sink->encode(*passage.chunk, {ids});
  }

  void place(Passage& passage) override { passage.unit->sink->place(*passage.chunk); }
  void write(Passage& passage) override { passage.unit->sink->write(*passage.chunk); }

  void finish(const Tally& /*all*/, Report& report) override {
    for (const FileResult& file : report.files) {
      if (file.status == FileResult::Status::done && file.counts.points > 0 &&
          file.counts.matched == 0)
        context_->warnings.add(
            "{}: no point is ground\n  Check the flags that choose points. Withheld ones never "
            "are.",
            file.input);
    }
    solvers_->conclude(report);
    if (shared_) shared_->finish();
  }

 private:
  GroundModel& model_for(const SourceInfo& source) {
    const Plan& plan = context_->plan;
    const std::string& text = plan.points_crs.empty() ? source.crs : plan.points_crs;
    const std::scoped_lock lock(mutex_);
    const auto [name, fresh] = crs_names_.try_emplace(text, text);
    if (fresh) {
      if (text.empty())
        grids::warn_of_no_crs(context_->batch ? "an input" : source.name, context_->warnings);
      for (const auto& entry : crs_names_) {
        if (entry.first != text && same_crs(entry.first, text)) name->second = entry.second;
      }
    }
    std::unique_ptr<GroundModel>& model = models_[name->second];
    if (!model) {
      const terrain::ClothSettings settings = plan.grid.cloth();
      const auto crs = text.empty() ? std::nullopt : std::optional(Crs::parse(text, source.name));
      model = std::make_unique<GroundModel>(grids::Frame(crs, settings.resolution), settings,
                                            memory_budget(plan.engine) / 2);
    }
    return *model;
  }

  void gather(const std::set<std::string>& paths, bool own) {
    const Stage stage(context_->timeline, "gather");
    std::vector<std::string> sound;
    std::ranges::copy_if(paths, std::back_inserter(sound),
                         [&](const auto& path) { return !failures_.contains(path); });
    tbb::parallel_for_each(sound, [&](const std::string& path) {
      if (!context_->batch) return gather(path, own);
      try {
        gather(Input::open(path).name, own);
      } catch (const Error&) {
        const std::scoped_lock lock(mutex_);
        failures_[path] = std::current_exception();
        failed_again_ = true;
      }
    });
  }

  void gather(const std::string& path, bool own) {
    Warnings repeated;
    las::LasSource source(path, repeated);
    source.decode_only({false, false, false, false});
    const PointFilter filter(context_->plan, source);
    const size_t height = height_field(source, context_->plan, "ground");
    const size_t capacity = source.plan({laz::Scheme::kUsualChunk});
    GroundModel& model = model_for(source.info());
    std::mutex claiming;
    const auto claim = [&](Chunk& chunk) {
      const std::scoped_lock lock(claiming);
      return source.claim(chunk);
    };
    tbb::parallel_for(size_t{0},
                      std::min<size_t>(thread_count(), source.file().points / capacity + 1),
                      [&](size_t) {
                        las::Records chunk;
                        Buffer<IntPoint> points(capacity);
                        Chosen chosen;
                        for (FieldFaults faults; claim(chunk);) {
                          source.decode(chunk, points.data());
                          filter.apply(chunk, chosen, faults);
                          read_heights(source, chunk, height, chosen);
                          model.add(std::span(points).first(chunk.points),
                                    source.file().header.scaling(), chosen.heights.data(), path);
                          context_->host.progress(gathered_ += chunk.points, std::nullopt);
                          if (own) keep(source, chunk);
                        }
                      });
  }

  void reuse_decoded(PointSource& source) {
    const std::scoped_lock lock(mutex_);
    if (auto kept = decoded_.extract(source.info().name))
      dynamic_cast<las::LasSource&>(source).reuse(std::move(kept.mapped()));
  }

  /// Formats without layers have to be decoded whole, which is then done once as far as memory
  /// allows.
  void keep(const las::LasSource& source, las::Records& chunk) {
    if (!source.keeps_chunks() || source.file().layout.format.extended()) return;
    const size_t bytes = chunk.stored.capacity() + chunk.records.capacity();
    const size_t held = decoded_bytes_ += bytes;
    if (held > memory_budget(context_->plan.engine) / 4) return;
    const std::scoped_lock lock(mutex_);
    las::Records& kept = decoded_[source.info().name][chunk.number];
    kept.stored.swap(chunk.stored);
    kept.records.swap(chunk.records);
  }

  Context* context_;
  const Report* report_;
  std::unique_ptr<grids::SolverChoice> solvers_;
  std::atomic<uint64_t> gathered_{0};
  std::atomic<size_t> decoded_bytes_{0};
  std::mutex mutex_;  ///< Guards the next five.
  std::map<std::string, las::Decoded> decoded_;
  std::map<std::string, std::string> crs_names_;  ///< One text for all that mean the same.
  std::map<std::string, std::unique_ptr<GroundModel>> models_;
  std::map<std::string, std::exception_ptr> failures_;
  bool failed_again_ = false;
  std::unique_ptr<Results> results_;
  std::unique_ptr<PointSink> shared_;
};

}  // namespace

std::unique_ptr<Command> make_grounder(Context& context, const Report& report) {
  return std::make_unique<Grounder>(context, report);
}

}  // namespace pinpoly
