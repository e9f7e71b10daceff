#include "jobs/file_pass.hpp"

#include <algorithm>

namespace pinpoly {
namespace {

constexpr size_t kSampleOfChunk = 500;
/// So many chunks are decoded again, while nothing has matched, to explain that.
constexpr size_t kSampledDigests = 10;

Box extent_of(const void* points, const PointCoding& coding, size_t count) {
  if (!coding) return bounds_of({static_cast<const Point*>(points), count});
  IntPoint least{INT32_MAX, INT32_MAX};
  IntPoint most{INT32_MIN, INT32_MIN};
  for (const IntPoint p : std::span(static_cast<const IntPoint*>(points), count)) {
    least = {std::min(least.x, p.x), std::min(least.y, p.y)};
    most = {std::max(most.x, p.x), std::max(most.y, p.y)};
  }
  return count == 0 ? Box() : bounds_of(std::array{(*coding)(least), (*coding)(most)});
}

void take_sample(const Passage& passage, size_t count, std::vector<Point>& sample) {
  const PointCoding coding = passage.unit->source().info().coding;
  for (size_t i = 0; i < count; i += count / kSampleOfChunk + 1)
    sample.push_back(point_at(passage.slot.points, coding, i));
}

}  // namespace

FilePass::FilePass(Context& context, Command& command, Inputs inputs, const Ring& ring,
                   offload::LookAhead* ahead)
    : context_(&context),
      command_(&command),
      inputs_(std::move(inputs)),
      ahead_(ahead),
      column_stride_(ring.column_stride()),
      waiting_(inputs_.count),
      slots_(ring.slots),
      chunk_makers_(ring.slots, typeid(void)) {
  if (ahead != nullptr) ahead->start(inputs_.count, [this](size_t i) { return opened(i, false); });
}

std::shared_ptr<Unit> FilePass::opened(size_t number, bool takes) {
  Waiting& place = waiting_[number];
  const std::scoped_lock lock(place.mutex);
  if (!std::exchange(place.opened, true)) place.unit = inputs_.open(number);
  return takes ? std::move(place.unit) : place.unit;
}

/// Opening a small file costs about as much as reading it, and `claim` runs on one thread.
void FilePass::open_ahead() {
  size_t seen = next_ahead_;
  const size_t number = std::max<size_t>(seen, next_);
  if (number < std::min(inputs_.count, next_ + slots_.size() / 2) &&
      next_ahead_.compare_exchange_strong(seen, number + 1))
    opened(number, false);
}

template <class Step>
void FilePass::guarded(Unit& unit, Step step) {
  try {
    if (!unit.abandoned) step();
  } catch (...) {
    const std::scoped_lock lock(unit.mutex);
    if (!unit.abandoned.exchange(true) || !context_->batch) context_->fail(*unit.result);
  }
}

/// The failure of an output is that of its input only if no other shares it.
template <class Step>
void FilePass::output_step(Passage& passage, Step step) {
  if (passage.dropped) return;
  context_->per_input ? guarded(*passage.unit, step) : step();
}

/// One file takes writes from one thread at a time, which a device outruns. So inputs whose digests
/// are there take turns, if each has its own output.
std::shared_ptr<Unit> FilePass::next_turn() {
  const auto awaits = [](const std::shared_ptr<Unit>& unit) {
    return unit->digests.empty() && unit->digests_due > 0 && !unit->abandoned;
  };
  const size_t most = ahead_ != nullptr && context_->per_input ? thread_count() : 1;
  while (next_ < inputs_.count &&
         (reading_.empty() || (reading_.size() < most && ahead_->has_landed(next_)))) {
    if (ahead_ != nullptr) ahead_->reach(next_);
    if (auto unit = opened(next_++, true)) reading_.push_back(std::move(unit));
  }
  if (reading_.empty()) return nullptr;
  while (std::ranges::all_of(reading_, awaits)) ahead_->advance();
  const auto next = std::ranges::find_if_not(reading_, awaits);
  std::shared_ptr<Unit> unit = std::move(*next);
  reading_.erase(next);
  return unit;
}

bool FilePass::claim(size_t slot) {
  Passage& passage = slots_[slot];
  while (!context_->stopping && !(strayed_ && !context_->per_input)) {
    std::shared_ptr<Unit> unit = next_turn();
    if (!unit) return false;
    bool claimed = false;
    guarded(*unit, [&] {
      PointSource& source = unit->source();
      if (std::exchange(chunk_makers_[slot], typeid(source)) != typeid(source))
        passage.chunk = source.make_chunk();
      passage.chunk->view = unit->conversion->view();
      claimed = source.claim(*passage.chunk);
    });
    if (!claimed) {
      release(std::move(unit));
      continue;
    }
    passage.digest.reset();
    if (!unit->digests.empty()) {
      passage.digest = std::move(unit->digests.front());
      unit->digests.pop_front();
    }
    ++unit->holds;
    reading_.push_back(passage.unit = std::move(unit));
    return true;
  }
  for (const auto& unit : reading_) unit->abandoned = true;
  return false;
}

bool FilePass::keeps_promise(Unit& unit, const Box& extent) {
  if (!unit.promised ||
      (unit.promised->contains(extent.min) && unit.promised->contains(extent.max)))
    return true;
  strayed_ = unit.abandoned = true;
  return false;
}

void FilePass::read_digest(Passage& passage, const gpu_laz::MatchCounts& findings) {
  Unit& unit = *passage.unit;
  Chunk& chunk = *passage.chunk;
  const Scaling coding = unit.source().info().coding.value_or(Scaling{});
  passage.count = 0;
  Tally& tally = passage.tally;
  tally = {.counts = {chunk.points, findings.matched},
           .chunks = 1,
           .chunks_digested = 1,
           .unchosen = findings.unchosen,
           .extent = bounds_of(std::array{coding(findings.least), coding(findings.most)})};
  if (findings.heightless > 0) tally.faults[PointFilter::kNoHeight] = findings.heightless;
  if (!keeps_promise(unit, tally.extent) || any_matched_ || findings.matched > 0 ||
      digests_sampled_++ >= kSampledDigests)
    return;
  unit.source().decode(chunk, passage.slot.points);
  take_sample(passage, chunk.points, tally.sample);
}

void FilePass::read(Passage& passage) {
  Unit& unit = *passage.unit;
  Chunk& chunk = *passage.chunk;
  void* points = passage.slot.points;
  const PointCoding coding = unit.source().info().coding;
  unit.source().decode(chunk, points);
  const size_t count = passage.count = chunk.skipped ? 0 : chunk.points;
  Tally& tally = passage.tally;
  tally = {.counts = {chunk.points},
           .chunks = 1,
           .chunks_skipped = chunk.skipped ? 1U : 0U,
           .unusable = chunk.unusable,
           .first_unusable_line = chunk.first_unusable_line};

  // Only the promise, and the warning that nothing matched, need these.
  if (unit.promised || !any_matched_) tally.extent = extent_of(points, coding, count);
  if (count > 0 && !keeps_promise(unit, tally.extent)) return;
  tally.extent.add(chunk.skipped.value_or(Box{}));
  if (!any_matched_) take_sample(passage, count, tally.sample);

  if (unit.to_terrain != nullptr) {
    passage.chosen.terrain.resize(count);
    context_->terrain->sample(*unit.to_terrain, points, coding, passage.chosen.terrain);
  }
  tally.doubts = unit.alignment->align(points, count, coding);
  passage.coding = unit.alignment->coding(coding);
  unit.filter->apply(chunk, passage.chosen, tally.faults);
  tally.unchosen = passage.chosen.left_out;
  passage.heights = passage.chosen.heights.data();
  command_->prepare(passage);
}

void FilePass::decode(Work& work, Slot slot) {
  Passage& passage = slots_[work.slot];
  Unit& unit = *passage.unit;
  passage.slot = slot;
  passage.column_stride = column_stride_;
  if (ahead_ == nullptr) open_ahead();
  guarded(unit,
          [&] { passage.digest ? read_digest(passage, passage.digest->counts) : read(passage); });
  const std::scoped_lock lock(unit.mutex);
  passage.dropped = unit.abandoned;
  if (passage.dropped) return;
  unit.contributed = true;
  work.count = passage.count;
  work.coding = passage.coding;
}

void FilePass::encode(const Work& work, Slot /*slot*/) {
  Passage& passage = slots_[work.slot];
  output_step(passage, [&] {
    if (passage.digest) {
      command_->adopt(passage, *passage.digest);
    } else {
      command_->encode(passage, work.slot);
    }
    if (passage.tally.counts.matched > 0) any_matched_ = true;
  });
}

void FilePass::place(size_t slot) {
  Passage& passage = slots_[slot];
  output_step(passage, [&] {
    command_->place(passage);
    passage.unit->tally.add(passage.tally);
    placed_points_ += passage.chunk->points;
    std::optional<double> fraction = passage.chunk->progress;
    if (inputs_.count > 1) {
      fraction =
          inputs_.points
              ? static_cast<double>(placed_points_) / static_cast<double>(*inputs_.points + 1)
              : static_cast<double>(next_ - 1) / static_cast<double>(inputs_.count);
    }
    context_->host.progress(placed_points_, fraction);
  });
}

void FilePass::write(size_t slot) {
  Passage& passage = slots_[slot];
  output_step(passage, [&] { command_->write(passage); });
  passage.chunk->encoded.reset();
  release(std::move(passage.unit));
}

void FilePass::release(std::shared_ptr<Unit> unit) {
  if (--unit->holds > 0) return;
  guarded(*unit, [&] { inputs_.close(*unit); });
  if (unit->abandoned) {
    if (unit->contributed && !context_->per_input) spoiled_ = true;
    return;
  }
  const std::scoped_lock lock(tally_mutex_);
  tally_.add(unit->tally);
}

}  // namespace pinpoly
