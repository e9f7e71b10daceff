#include "jobs/file_pass.hpp"

#include <algorithm>

namespace pinpoly {
namespace {

constexpr size_t kSampleOfChunk = 500;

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

}  // namespace

FilePass::FilePass(Context& context, Command& command, Inputs inputs, const Ring& ring)
    : context_(&context),
      command_(&command),
      inputs_(std::move(inputs)),
      column_stride_(ring.column_stride()),
      waiting_(inputs_.count),
      slots_(ring.slots),
      chunk_makers_(ring.slots, typeid(void)) {}

std::shared_ptr<Unit> FilePass::opened(size_t number, bool takes) {
  Waiting& place = waiting_[number];
  const std::scoped_lock lock(place.mutex);
  if (!std::exchange(place.opened, true)) place.unit = inputs_.open(number);
  return takes ? std::move(place.unit) : nullptr;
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

bool FilePass::claim(size_t slot) {
  Passage& passage = slots_[slot];
  while (!context_->stopping && !(strayed_ && !context_->per_input)) {
    if (!current_ && next_ == inputs_.count) return false;
    if (!current_) current_ = opened(next_++, true);
    if (!current_) continue;
    bool claimed = false;
    guarded(*current_, [&] {
      PointSource& source = current_->source();
      if (std::exchange(chunk_makers_[slot], typeid(source)) != typeid(source))
        passage.chunk = source.make_chunk();
      passage.chunk->view = current_->conversion->view();
      claimed = source.claim(*passage.chunk);
    });
    if (claimed) {
      ++current_->holds;
      passage.unit = current_;
      return true;
    }
    release(std::move(current_));
  }
  if (current_) current_->abandoned = true;
  return false;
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
  if (unit.promised && count > 0 &&
      !(unit.promised->contains(tally.extent.min) && unit.promised->contains(tally.extent.max))) {
    strayed_ = unit.abandoned = true;
    return;
  }
  tally.extent.add(chunk.skipped.value_or(Box{}));
  for (size_t i = 0; !any_matched_ && i < count; i += count / kSampleOfChunk + 1)
    tally.sample.push_back(point_at(points, coding, i));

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
  open_ahead();
  guarded(unit, [&] { read(passage); });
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
    command_->encode(passage, work.slot);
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
