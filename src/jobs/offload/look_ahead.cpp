#include "jobs/offload/look_ahead.hpp"

#include <algorithm>

#include "jobs/backend_chooser.hpp"
#include "support/limits.hpp"
#include "support/text.hpp"

namespace pinpoly::offload {
namespace {

/// Each open input has a descriptor, and may have an output with another.
size_t most_open_inputs() {
  constexpr size_t kForOthers = 160;
  return std::max<size_t>(open_file_limit(), kForOthers + 3) / 3 - kForOthers / 3;
}

}  // namespace

LookAhead::LookAhead(Context& context, const Matcher& matcher,
                     const std::vector<std::unique_ptr<LazDevice>>& codecs, stats::Recipe recipe,
                     uint64_t points)
    : context_(&context),
      matcher_(&matcher),
      codecs_(&codecs),
      job_{.device_work = aim_of(context.plan).value_or(gpu_laz::DeviceWork::edit),
           .index = matcher.index().view(),
           .rules = matcher.rules(),
           .recipe = recipe,
           .invert = context.plan.invert,
           .flags = context.plan.flags},
      planner_(context.per_input),
      most_open_(most_open_inputs()) {
  const EngineOptions& options = context.plan.engine;
  const size_t batches = codecs.size() * options.streams;
  // The digests of the batch that has landed take the share of one more.
  const size_t staging = memory_budget(options) / (batches + 1) / 16 * 16;
  for (size_t stream = 0; stream < options.streams; ++stream) {
    for (const auto& codec : codecs) {
      // Together more than the device holds, as one is usually on the ground.
      size_t tasks = codec->resident_chunks() * 3 / 2 / options.streams + 1;
      tasks = std::min<size_t>(
          tasks, std::max<size_t>(points / laz::Scheme::kUsualChunk / batches * 9 / 8, 256));
      if (options.chunk_size != 0)
        tasks = std::clamp<size_t>(options.chunk_size / laz::Scheme::kUsualChunk, 1, 1 << 16);
      idle_.emplace_back(*codec, *codec->batches()[stream], job_,
                         Convoy::Limits{tasks, staging, codec->spare_bytes() / batches});
    }
  }
  context.host.explain(fmt::format("decoding LAZ there, in {} of up to {}",
                                   counted(batches, "batch"),
                                   counted(idle_.front().limits().tasks, "chunk")));
}

void LookAhead::start(size_t inputs, Open open) {
  inputs_ = inputs;
  open_ = std::move(open);
}

void LookAhead::open_more(size_t count) {
  std::vector<std::shared_ptr<Unit>> units(count);
  for_each_apart(count, [&](size_t i) { units[i] = open_(opened_ + i); });
  for (auto& unit : units) {
    const size_t number = opened_++;
    if (!unit) continue;
    const auto input = std::make_shared<const Consignment>(
        Consignment::of(unit, number, *matcher_, context_->plan, job_));
    if (input->source == nullptr) {
      // It must not keep the input open.
      if (job_.device_work == gpu_laz::DeviceWork::keep && !context_->per_input)
        queue_.push_back(
            {std::make_shared<const Consignment>(nullptr, number), 0, Ticket::Kind::declined});
      continue;
    }
    unit->digests_due = input->source->file().chunks.size();
    for (size_t chunk = 0; chunk < unit->digests_due; ++chunk) queue_.push_back({input, chunk});
    if (std::exchange(prepared_, true)) continue;
    for (const auto& codec : *codecs_) codec->prepare(job_, matcher_->layer().fids.size() + 1);
  }
}

void LookAhead::reach(size_t input) {
  reached_ = input;
  if (opened_ == input) open_more(std::min({inputs_ - opened_, thread_count(), most_open_}));
}

/// Until it starts with that many measured tasks, or no more inputs may be opened.
void LookAhead::fill_queue(size_t wanted) {
  for (size_t seen = 0, tasks = 0; tasks < wanted;) {
    const size_t end = std::min(inputs_, reached_ + most_open_);
    if (queue_.size() - seen < wanted - tasks && opened_ < end) {
      open_more(std::min(end - opened_, 2 * thread_count()));
      continue;
    }
    const size_t count = std::min(queue_.size() - seen, wanted - tasks);
    if (count == 0) return;
    for_each_apart(count, [&](size_t i) { queue_[seen + i].measure(); });
    for (size_t i = 0; i < count; ++i) tasks += queue_[seen++].kind == Ticket::Kind::task ? 1 : 0;
  }
}

void LookAhead::launch_idle() {
  while (!idle_.empty()) {
    const Stage stage(context_->timeline, "load");
    fill_queue(idle_.front().limits().tasks);
    if (queue_.empty()) return;
    idle_.front().launch(queue_);
    flying_.splice(flying_.end(), idle_, idle_.begin());
  }
}

void LookAhead::advance() {
  launch_idle();
  Convoy& oldest = flying_.front();
  context_->timed("wait", [&] {
    if (job_.device_work == gpu_laz::DeviceWork::keep) {
      // The next one's blocks are then encoded while this one's are written.
      oldest.launch_blocks(planner_);
      if (flying_.size() > 1) std::next(flying_.begin())->launch_blocks(planner_);
    }
    oldest.wait();
  });
  landed_ = context_->timed("land", [&] { return oldest.land(); }) + 1;
  idle_.splice(idle_.end(), flying_, flying_.begin());
  launch_idle();
}

}  // namespace pinpoly::offload
