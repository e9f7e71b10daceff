// A chunk keeps one slot of a fixed ring through all of its steps:
//
//     claim -> decode -> [ locate ] -> consume -> place -> write
//     in order  parallel   CPU or GPU   parallel  in order  parallel
//
// A GPU may also decode LAZ chunks ahead of `claim`. Such a chunk arrives either as columns, which
// replace decoding and locating, or finished, which replaces `consume` too.
//
// Where the CPU decodes two chunks faster in step, a pair of slots goes through the steps together.
#include "pipeline/scan.hpp"

#include <exception>

#include "match/near_inputs.hpp"
#include "pipeline/input_queue.hpp"
#include "support/threads.hpp"

namespace pinpoly {
namespace {

/// While nothing has matched, the CPU decodes this many of a GPU's finished chunks again, for the
/// sample of points that explains it.
constexpr size_t kSampledGpuChunks = 10;

Box extent_of(const PointBatch& batch) {
  if (!batch.coding) return bounds_of({static_cast<const Point*>(batch.points), batch.count});
  IntPoint least{INT32_MAX, INT32_MAX};
  IntPoint most{INT32_MIN, INT32_MIN};
  for (const IntPoint p : std::span(static_cast<const IntPoint*>(batch.points), batch.count)) {
    least = {std::min(least.x, p.x), std::min(least.y, p.y)};
    most = {std::max(most.x, p.x), std::max(most.y, p.y)};
  }
  const Scaling& scaling = *batch.coding;
  return batch.count == 0 ? Box() : bounds_of(std::array{scaling(least), scaling(most)});
}

/// Moves the values whose flag is 1 to the front.
template <class T>
void compact(T* values, std::span<const uint8_t> flags) noexcept {
  T* kept = values;
  for (size_t i = 0; i < flags.size(); ++i) {
    *kept = values[i];
    kept += flags[i];
  }
}

/// Returns what the step throws, or null.
template <class Step>
std::exception_ptr error_of(Step step) noexcept {
  try {
    step();
    return nullptr;
  } catch (...) {
    return std::current_exception();
  }
}

/// The part of a chunk's state that no consumer sees.
struct SlotState : ChunkState {
  Work work;
  const Format* format = nullptr;  ///< With `table`, it decides the type of `chunk`.
  bool table = false;
  std::shared_ptr<gpu_laz::GpuChunkResult> from_gpu;
  SlotState* second = nullptr;  ///< The next chunk, if the two are a pair.
  bool dropped = false;         ///< It or its input has failed, so every step skips it.
  bool only_ends = false;       ///< It has no chunk, and only takes its input to `write`.
  /// The errors of the parallel steps wait for `place`, so that the first in the file is reported,
  /// whichever a thread meets first.
  std::exception_ptr input_error;
  std::exception_ptr consumer_error;

  bool located() const noexcept { return from_gpu && input->on_gpu->task.locates; }
  bool finished() const noexcept {
    return from_gpu && input->on_gpu->task.device_work != DeviceWork::columns;
  }
};

class Scan {
 public:
  Scan(Job& job, std::span<JobFile* const> files, const Query& query, Consumer& consumer)
      : job_(job),
        files_(files),
        query_(query),
        matcher_(query.polygons()),
        consumer_(consumer),
        needs_(consumer.needs),
        device_work_(gpu_laz::can_run(query) && (!job.terrain || job.terrain_tiles)
                         ? needs_.device_work
                         : DeviceWork::columns),
        cost_(cost_of(job, files, needs_, device_work_, &matcher_)),
        ring_{.coding = Scaling{}, .columns = query.columns},
        inputs_(files.size(), [this](size_t number) { return open(number); }) {
    for (JobFile* file : files) {
      if (file->kept_open) file->capacity = begin(*file->kept_open);
      ring_.capacity = std::max(ring_.capacity, file->capacity);
      if (!matcher_.mapping(file->info.crs).coding(file->info.coding)) ring_.coding.reset();
    }

    engine_ = job.timed("backend", [&] {
      const Reduction* on_gpu = aggregation().binned.any() ? nullptr : needs_.reduction;
      return job.backends.choose(cost_, matcher_.index(), ring_, on_gpu, evaluates_first());
    });
    slots_.resize(engine_.slots);
    for (size_t slot = 0; slot < slots_.size(); ++slot) free_slots_.push_back(slot);
    lag_ = std::min(engine_.backend->lag(), slots_.size() - 1);
    if (engine_.laz_devices.empty()) return;
    const bool invert = needs_.unmatched != Needs::Unmatched::dropped;
    inputs_.decode_on(engine_.laz_devices,
                      {.job = {.device_work = device_work_,
                               .aggregation = aggregation(),
                               .folding = needs_.folding,
                               .invert = invert},
                       .query = &query,
                       .terrain = job.terrain_tiles.get(),
                       .inputs = files.size(),
                       .points = cost_.laz_points,
                       .output_per_input = job.per_input && needs_.output,
                       .streams = job.settings.engine.streams,
                       .batch_points = job.settings.engine.chunk_size,
                       .memory = job.memory()},
                      job);
  }

  ScanResult run() && {
    std::vector steps{step(kParallel, &Scan::decode), step(kParallel, &Scan::consume),
                      step(kInOrder, &Scan::place), step(kParallel, &Scan::write)};
    // The CPU's backend needs no turn here, so its chunks stay on one thread until they are placed.
    if (engine_.backend->lag() > 0)
      steps.insert(steps.begin() + 1, {kInOrder, [this](size_t slot) { return submit(slot); }});
    if (engine_.in_pairs)
      steps.insert(steps.begin(), {kParallel, [this](size_t slot) { return decode_pair(slot); }});
    run_pipeline((slots_.size() - lag_) / (engine_.in_pairs ? 2 : 1), [this] { return next(); },
                 steps);
    engine_.backend->drain();
    for (const auto& device : engine_.laz_devices) device->drain();
    return {std::move(counts_), output_tainted_, out_of_bounds_};
  }

 private:
  static constexpr bool kInOrder = true;
  static constexpr bool kParallel = false;
  /// A token is a slot's number. This one has no chunk, and pushes the last chunks out of `submit`.
  static constexpr size_t kNoSlot = SIZE_MAX;

  PipelineStep step(bool in_order, void (Scan::*method)(SlotState&)) {
    return {in_order, [this, method](size_t slot) {
              if (slot == kNoSlot) return slot;
              SlotState* second = slots_[slot].second;  // `write` frees the slot.
              (this->*method)(slots_[slot]);
              if (second != nullptr) (this->*method)(*second);
              return slot;
            }};
  }

  /// A query that needs no polygon is run before the backend, which can then total its columns.
  bool evaluates_first() const noexcept { return !query_.finds_polygon && !query_.by_pairs; }

  stats::Aggregation aggregation() const noexcept {
    return needs_.reduction != nullptr ? needs_.reduction->aggregation : stats::Aggregation{};
  }

  // Each input is opened, begun, and at last released.

  std::shared_ptr<OpenInput> open(size_t number) {
    JobFile& file = *files_[number];
    try {
      std::shared_ptr<OpenInput> input = std::move(file.kept_open);
      if (!input) {
        input = job_.timed("open", [&] { return std::make_shared<OpenInput>(job_, file, needs_); });
        if (input->info.crs != file.info.crs ||
            input->info.coding.has_value() != file.info.coding.has_value() ||
            begin(*input) > ring_.capacity)
          throw Error("{}: it changed while the job was running", input->info.name);
      }
      if (engine_.laz_devices.empty()) return input;
      const terrain::HeightModel::Mapping* to_terrain = input->to_terrain;
      const bool moves = to_terrain != nullptr && to_terrain->transformation;
      input->on_gpu = std::make_shared<gpu_laz::FileParams>(
          number, gpu_laz::FileParams::Wanted{
                      input->records.source, moves ? DeviceWork::columns : device_work_,
                      needs_.polygons, &query_, &input->binding,
                      to_terrain != nullptr ? to_terrain->height_scale : 1, input->writer});
      // A device version adds to the totals before the scan reaches the chunk.
      input->contributed = input->on_gpu->task.device_work == DeviceWork::total ||
                           input->on_gpu->task.device_work == DeviceWork::keep;
      return input;
    } catch (...) {
      job_.fail(file);
      return nullptr;
    }
  }

  /// Returns the most points in one of the input's chunks.
  size_t begin(OpenInput& input) {
    input.mapping = &matcher_.mapping(input.info.crs);
    if (std::ranges::any_of(query_.matchers,
                            [](const auto& one) { return one->layer().left_out > 0; }))
      input.header_bounds = header_bounds(input.file->info).value_or(Box{});
    const size_t usual = points_per_chunk(job_.settings.engine, input.info);
    ChunkPlan plan{.points = consumer_.begin(input).value_or(usual),
                   .drops_unmatched = needs_.unmatched == Needs::Unmatched::dropped,
                   .memory = job_.memory() / 4,
                   .cache = job_.decoded_chunks.get()};
    input.binding.attach(query_, input.info.crs, job_.conversion.options.point_format);
    if (needs_.may_skip()) plan.may_match = matcher_.may_match(*input.mapping);
    JobFile& file = *input.file;
    file.is_far =
        needs_.may_skip() && input.source().can_pass_over(plan) && is_far(input.info, matcher_);
    if (file.is_far && job_.settings.trust_bounds) plan.passed_over = header_bounds(input.info);
    return input.source().plan(plan);
  }

  /// Returns whether the input was still being read.
  static bool abandon(OpenInput& input) noexcept {
    if (input.on_gpu) input.on_gpu->abandoned = true;
    return !input.abandoned.exchange(true);
  }

  /// Runs a step, unless the input has failed. An error in the step fails the input.
  template <class Step>
  void guarded(OpenInput& input, Step step) {
    try {
      if (!input.abandoned) step();
    } catch (...) {
      if (abandon(input) || !job_.batch) job_.fail(*input.file);
    }
  }

  /// Runs a parallel step on a chunk's points, and drops the chunk if it or its input fails.
  template <class Step>
  static void input_step(SlotState& state, Step step) {
    const auto drops = [&] {
      return state.only_ends || state.input_error || state.input->abandoned;
    };
    if (!drops()) state.input_error = error_of(step);
    state.dropped = drops();
  }

  /// An error in a consumer's step is the input's only if no other input shares the output.
  template <class Step>
  void consumer_step(SlotState& state, Step step) {
    if (!state.dropped)
      job_.per_input || state.input->file->quiet ? guarded(*state.input, step) : step();
  }

  void release(std::shared_ptr<OpenInput> input) {
    if (--input->holds > 0) return;
    guarded(*input, [&] {
      const bool keeps =
          !needs_.needs_position && !(needs_.output && input->output.format->lidar) &&
          (query_.plane || (needs_.output && needs_.unmatched != Needs::Unmatched::dropped));
      ScanCounts& counts = input->counts;
      if (!counts.tallies.empty() && counts.tallies[Query::kHeightless] > 0) {
        counts
            .faults[job_.terrain ? "without a height above ground, as the terrain has no data there"
                                 : "without a height, which no range admits"] =
            counts.tallies[Query::kHeightless];
      }
      counts.warn(input->info, keeps, job_.warnings_for(*input->file));
      input->file->counts = counts;
      input->file->tallies = counts.tallies;
      input->file->seconds = now() - input->started;
      consumer_.end(*input);
    });
    const std::scoped_lock lock(mutex_);
    if (!input->abandoned) counts_.add(input->counts);
    output_tainted_ |= input->abandoned && input->contributed;
  }

  // The steps of a chunk, in their order.

  std::optional<size_t> next() {
    SlotState* state = claim_slot();
    if (state == nullptr) return empty_tokens_++ < lag_ ? std::optional(kNoSlot) : std::nullopt;
    state->second = engine_.in_pairs ? claim_slot() : nullptr;
    return state->work.slot;
  }

  /// Returns null once no chunk is left.
  SlotState* claim_slot() {
    if (all_claimed_) return nullptr;
    std::unique_lock lock(mutex_);
    const size_t slot = free_slots_.at(0);
    free_slots_.pop_front();
    lock.unlock();
    const Stage stage(job_.timeline, "claim", chunks_);
    slots_[slot].work = {.slot = slot, .chunk = chunks_++};
    all_claimed_ = !claim(slots_[slot]);
    return all_claimed_ ? nullptr : &slots_[slot];
  }

  bool claim(SlotState& state) {
    while (!job_.stopping && !(out_of_bounds_ && !job_.per_input)) {
      std::shared_ptr<OpenInput> input = inputs_.take();
      if (!input) break;
      bool claimed = false;
      guarded(*input, [&] {
        const OpenSource& from = input->records;
        if (state.format != from.format || state.table != (from.table != nullptr))
          state.chunk = from.source->make_chunk();
        state.format = from.format;
        state.table = from.table != nullptr;
        state.chunk->view = from.table.get();
        claimed = from.source->claim(*state.chunk);
      });
      state.only_ends = !claimed;
      if (state.only_ends) {
        if (input->abandoned || input->holds > 1) {
          release(std::move(input));
          continue;
        }
        // Ending an input can take seconds, as when its COPC is built. Here it would stop the scan.
        state.input = std::move(input);
        return true;
      }
      state.from_gpu = input->on_gpu ? input->on_gpu->next_result() : nullptr;
      ++input->holds;
      inputs_.put_back(state.input = std::move(input));
      return true;
    }
    return false;
  }

  size_t decode_pair(size_t slot) {
    const SlotState& first = slots_[slot];
    const SlotState* second = first.second;
    if (second == nullptr || second->input != first.input) return slot;
    const Stage stage(job_.timeline, "decode", first.work.chunk);
    const Backend& backend = *engine_.backend;
    guarded(*first.input, [&] {
      first.input->source().decode_in_step(
          {first.chunk.get(), second->chunk.get()},
          {backend.slot(slot).points, backend.slot(second->work.slot).points});
    });
    return slot;
  }

  void decode(SlotState& state) {
    Work& work = state.work;
    const Stage stage(job_.timeline, "decode", work.chunk);
    OpenInput& input = *state.input;
    // Opening a small file costs about as much as reading it, and `claim` runs on one thread.
    inputs_.open_ahead(slots_.size() / 2);
    state.slot = engine_.backend->slot(work.slot);
    state.column_stride = ring_.column_stride();
    state.points = state.slot.points;
    state.ids = state.slot.ids;
    state.coding = input.info.coding;
    state.count = state.chunk->points;
    state.counts = {{state.count}, 1, 0, state.from_gpu ? 1U : 0U};
    state.input_error = state.consumer_error = nullptr;
    input_step(state, [&] { state.finished() ? read_gpu_counts(state) : read_points(state); });
    if (state.dropped) return;
    input.contributed = true;
    work.count = needs_.polygons && !state.located() ? state.count : 0;
    work.coding = state.coding;
  }

  /// `p` is a place where the input has points, in its own CRS.
  void check_datums(const OpenInput& input, Point p) const {
    Warnings& warnings = job_.warnings_for(*input.file);
    for (size_t layer = 0; layer < query_.layers; ++layer) {
      if (!input.binding.coordinates[layer])
        input.binding.mappings[layer]->warn_of_missing_grid(p, warnings);
    }
    if (input.to_terrain != nullptr && input.to_terrain->transformation)
      input.to_terrain->transformation->warn_of_missing_grid(p, warnings);
  }

  /// Abandons the input and returns false if polygons that may hold the points were left out.
  bool check_bounds(OpenInput& input, const Box& extent) {
    const std::optional<Box>& bounds = input.header_bounds;
    if (!bounds || (bounds->contains(extent.min) && bounds->contains(extent.max))) return true;
    out_of_bounds_ = true;
    abandon(input);
    return false;
  }

  void read_gpu_counts(SlotState& state) {
    const gpu_laz::MatchCounts& found = state.from_gpu->counts;
    const Scaling scaling = state.coding.value_or(Scaling{});
    ScanCounts& counts = state.counts;
    const auto tallies = std::span(found.tallies).first(query_.tallies());
    counts.tallies.assign(tallies.begin(), tallies.end());
    counts.matched = query_.matches_by_layers() ? tallies[Query::kInAnyLayer] : found.matched;
    counts.rows = found.kept;
    counts.unchosen = found.unchosen;
    counts.extent = bounds_of(std::array{scaling(found.least), scaling(found.most)});
    check_datums(*state.input, counts.extent.at(0.5, 0.5));

    if (!check_bounds(*state.input, counts.extent) || !needs_.polygons || any_matched_ ||
        found.matched > 0 || gpu_chunks_sampled_++ >= kSampledGpuChunks)
      return;
    state.input->source().decode(*state.chunk, state.points);
    counts.take_sample(state);
  }

  void read_points(SlotState& state) {
    OpenInput& input = *state.input;
    Chunk& chunk = *state.chunk;
    ScanCounts& counts = state.counts;
    state.from_gpu
        ? input.on_gpu->unpack(*state.from_gpu, chunk, state.slot, input.writer != nullptr)
        : input.source().decode(chunk, state.points);
    counts.points = state.count = chunk.points;  // Only decoding tells text's points from comments.
    counts.unusable = chunk.unusable;
    counts.first_unusable_line = chunk.first_unusable_line;
    counts.unusable_cause = std::exchange(chunk.unusable_cause, nullptr);
    state.flags = nullptr;
    if (chunk.skipped) {
      state.count = 0;
      counts.chunks_skipped = 1;
      counts.extent = *chunk.skipped;
      check_datums(input, counts.extent.at(0.5, 0.5));
    }
    for (size_t i = 0; i < state.count; i += state.count / CrsMapping::kDatumChecks + 1)
      check_datums(input, state.position(i));
    const bool samples = needs_.polygons && !any_matched_;
    if (state.count > 0 && (input.header_bounds || samples)) {
      counts.extent = extent_of(state);
      if (!check_bounds(input, counts.extent)) return;
    }
    if (samples) counts.take_sample(state);

    Evaluation& evaluation = state.evaluation;
    evaluation.ground.resize(job_.terrain ? state.count : 0);
    if (job_.terrain)
      job_.terrain->sample(*input.to_terrain, state.points, state.coding, evaluation.ground);
    evaluation.read(query_, input.binding, chunk, state, state.slot.columns, state.column_stride,
                    counts.faults, job_.warnings_for(*input.file));
    counts.crs = input.mapping->apply(state.points, state.count, state.coding);
    state.coding = input.mapping->coding(state.coding);
    if (!evaluates_first()) return;
    evaluate(state);
    if (needs_.order || state.flags == nullptr) return;

    // The points that are left out then need neither cross the bus nor be located.
    const std::span flags(std::exchange(state.flags, nullptr), state.count);
    state.coding ? compact(static_cast<IntPoint*>(state.points), flags)
                 : compact(static_cast<Point*>(state.points), flags);
    if (state.located()) compact(state.ids, flags);
    for (size_t i = 0; i < query_.columns; ++i) compact(state.column(i), flags);
    state.count -= counts.unchosen;
  }

  void evaluate(SlotState& state) {
    Evaluation& evaluation = state.evaluation;
    evaluation.run_for_points();
    state.counts.unchosen = std::ranges::count(evaluation.chosen, 0);
    if (state.counts.unchosen > 0) state.flags = evaluation.chosen.data();
    if (!query_.by_pairs) consumer_.complete(state);
  }

  /// Turns the backend's answers into the points' final polygons, and counts them.
  void match(SlotState& state) {
    if (!evaluates_first()) evaluate(state);
    if (!needs_.polygons && !query_.plane) return;
    const std::span<int32_t> ids = state.polygons();
    if (query_.plane) std::ranges::fill(ids, 0);
    for (size_t i = 0; state.flags != nullptr && i < ids.size(); ++i)
      ids[i] = state.flags[i] != 0 ? ids[i] : kNoPolygon;
    state.counts.matched = query_.matches_by_layers()
                               ? state.evaluation.tallies[Query::kInAnyLayer]
                               : ids.size() - std::ranges::count(ids, kNoPolygon);
  }

  /// Starts a chunk on the backend, and passes on the chunk that was started `lag_` turns ago. That
  /// one is usually done, so no thread idles while the GPU works, even if there is only one thread.
  size_t submit(size_t slot) {
    if (slot != kNoSlot) {
      const Stage stage(job_.timeline, "submit", slots_[slot].work.chunk);
      engine_.backend->start(slots_[slot].work);
    }
    submitted_.push_back(slot);
    if (submitted_.size() <= lag_) return kNoSlot;
    const size_t oldest = submitted_.front();
    submitted_.pop_front();
    return oldest;
  }

  void consume(SlotState& state) {
    const Work& work = state.work;
    if (engine_.backend->lag() == 0) engine_.backend->start(work);
    engine_.backend->finish(work);
    const Stage stage(job_.timeline, "encode", work.chunk);
    const auto totalled = engine_.backend->totalled(work.slot);
    input_step(state, [&] {
      if (!totalled && !state.finished()) match(state);
    });
    if (state.dropped) return;
    state.consumer_error = error_of([&] {
      state.counts.chunks_finished_on_gpu = totalled || state.finished() ? 1 : 0;
      if (totalled) {
        state.counts.matched = *totalled;
      } else if (state.finished() && makes_rows(device_work_)) {
        Bytes output = state.from_gpu->take().bytes;
        consumer_.merge(state, output, state.from_gpu->counts.matched);
      } else if (state.finished()) {
        state.input->on_gpu->adopt(*state.from_gpu, *state.chunk);
      } else {
        consumer_.consume(state);
      }
      if (state.counts.matched > 0) any_matched_ = true;
    });
  }

  void place(SlotState& state) {
    const Stage stage(job_.timeline, "place", state.work.chunk);
    if (state.input_error)
      guarded(*state.input, [&] { std::rethrow_exception(state.input_error); });
    consumer_step(state, [&] {
      if (state.consumer_error) std::rethrow_exception(state.consumer_error);
      consumer_.place(state);
      if (!state.finished()) state.counts.add_tallies(state.evaluation.tallies);
      state.input->counts.add(state.counts);
      placed_points_ += state.chunk->points;
      const auto ratio = [](double part, double whole) { return std::optional(part / whole); };
      const std::optional<uint64_t> points = cost_.all.points;
      job_.callbacks.progress(placed_points_, files_.size() == 1 ? state.chunk->progress
                                              : points
                                                  ? ratio(placed_points_, *points + 1)
                                                  : ratio(inputs_.started() - 1, files_.size()));
    });
  }

  void write(SlotState& state) {
    const Stage stage(job_.timeline, "write", state.work.chunk);
    consumer_step(state, [&] { consumer_.write(state); });
    state.chunk->encoded.reset();
    state.from_gpu.reset();
    release(std::move(state.input));
    const std::scoped_lock lock(mutex_);
    free_slots_.push_back(state.work.slot);
  }

  Job& job_;
  std::span<JobFile* const> files_;
  const Query& query_;
  const PolygonMatcher& matcher_;
  Consumer& consumer_;
  const Needs& needs_;
  DeviceWork device_work_;
  ScanCost cost_;
  Ring ring_;
  ChosenBackend engine_;
  InputQueue inputs_;
  std::deque<SlotState> slots_;
  size_t lag_ = 0;

  // Each of these belongs to one serial step.
  int64_t chunks_ = 0;
  bool all_claimed_ = false;
  size_t empty_tokens_ = 0;
  std::deque<size_t> submitted_;
  uint64_t placed_points_ = 0;

  std::atomic<bool> any_matched_{false};
  std::atomic<bool> out_of_bounds_{false};
  std::atomic<size_t> gpu_chunks_sampled_{0};
  std::mutex mutex_;  ///< Guards the rest.
  std::deque<size_t> free_slots_;
  ScanCounts counts_;
  bool output_tainted_ = false;
};

}  // namespace

ScanResult scan(Job& job, std::span<JobFile* const> files, const Query& query, Consumer& consumer) {
  consumer.start(query);
  return Scan(job, files, query, consumer).run();
}

}  // namespace pinpoly
