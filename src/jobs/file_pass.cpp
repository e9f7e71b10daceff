#include "jobs/file_pass.hpp"

#include <algorithm>

namespace pinpoly {
namespace {

/// Enough to tell whether points would match with their axes swapped.
constexpr size_t kSamplePoints = 5000;
constexpr size_t kSampleOfChunk = 500;

}  // namespace

FilePass::FilePass(PointSource& source, const Alignment& alignment, const IndexView& index,
                   PointSink& sink, size_t slots, const Host& host)
    : source_(&source),
      alignment_(&alignment),
      sink_(&sink),
      index_(&index),
      host_(&host),
      slots_(slots) {
  for (InFlight& slot : slots_) slot.chunk = source.make_chunk();
}

bool FilePass::claim(size_t slot) { return source_->claim(*slots_[slot].chunk); }

size_t FilePass::decode(size_t slot, void* points) {
  InFlight& own = slots_[slot];
  Chunk& chunk = *own.chunk;
  chunk.encoded.reset();
  source_->decode(chunk, points);
  own.points = points;
  own.sample.clear();
  const size_t count = chunk.skipped ? 0 : chunk.points;
  // Only the warning that nothing matched needs these.
  if (!any_matched_) {
    const PointCoding coding = source_->info().coding;
    Box extent = chunk.skipped.value_or(Box{});
    for (size_t i = 0; i < count; ++i) extent.add(point_at(points, coding, i));
    own.extent = extent;
    for (size_t i = 0; i < count; i += count / kSampleOfChunk + 1)
      own.sample.push_back(point_at(points, coding, i));
  }
  own.doubts = alignment_->align(points, count);
  return count;
}

void FilePass::encode(size_t slot, std::span<const int32_t> ids) {
  InFlight& own = slots_[slot];
  own.matched = std::ranges::count_if(ids, [](int32_t id) { return id != kNoPolygon; });
  if (own.matched > 0) any_matched_ = true;
  if (!index_->all_holders) return sink_->encode(*own.chunk, {ids});
  own.pairs.start(*index_, alignment_->coding(), own.points, ids);
  own.most_pairs =
      PointSink::kStretchBytes / std::max<size_t>(sink_->longest_record(*own.chunk), 64);
  encode_pairs(own);
}

void FilePass::encode_pairs(InFlight& own) const {
  PairList& pairs = own.pairs;
  pairs.advance(own.most_pairs);
  sink_->encode(*own.chunk, {pairs.ids, pairs.points, pairs.resumes, pairs.done()});
}

void FilePass::place(size_t slot) {
  InFlight& own = slots_[slot];
  Chunk& chunk = *own.chunk;
  sink_->place(chunk);
  tally_.rows += index_->all_holders ? own.pairs.ids.size() : chunk.points;
  // Pairs beyond what a slot holds go out here, a stretch at a time, while other chunks wait.
  while (!own.pairs.done()) {
    sink_->write(chunk);
    encode_pairs(own);
    sink_->place(chunk);
    tally_.rows += own.pairs.ids.size();
  }

  tally_.points += chunk.points;
  tally_.matched += own.matched;
  ++tally_.chunks;
  tally_.chunks_skipped += chunk.skipped ? 1 : 0;
  if (tally_.unusable == 0) tally_.first_unusable_line = chunk.first_unusable_line;
  tally_.unusable += chunk.unusable;
  tally_.doubts.untransformed += own.doubts.untransformed;
  tally_.doubts.beyond_seam += own.doubts.beyond_seam;
  if (tally_.sample.size() < kSamplePoints)
    tally_.sample.insert(tally_.sample.end(), own.sample.begin(), own.sample.end());
  tally_.extent.add(own.extent);
  host_->progress(tally_.points, chunk.progress);
}

void FilePass::write(size_t slot) { sink_->write(*slots_[slot].chunk); }

}  // namespace pinpoly
