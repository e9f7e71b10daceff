#include "jobs/file_pass.hpp"

#include <algorithm>

namespace pinpoly {

FilePass::FilePass(PointSource& source, const Alignment& alignment, PointSink& sink,
                   OutputFile& out, size_t slots, const Host& host)
    : source_(&source),
      alignment_(&alignment),
      sink_(&sink),
      out_(&out),
      host_(&host),
      slots_(slots) {
  for (InFlight& slot : slots_) slot.chunk = source.make_chunk();
}

bool FilePass::claim(size_t slot) { return source_->claim(*slots_[slot].chunk); }

size_t FilePass::decode(size_t slot, void* points) {
  InFlight& own = slots_[slot];
  Chunk& chunk = *own.chunk;
  source_->decode(chunk, points);
  const size_t count = chunk.skipped ? 0 : chunk.points;
  // Only the warning that nothing matched needs the extent.
  if (!any_matched_) {
    const PointCoding coding = source_->info().coding;
    Box extent = chunk.skipped.value_or(Box{});
    for (size_t i = 0; i < count; ++i) extent.add(point_at(points, coding, i));
    own.extent = extent;
  }
  own.untransformed = alignment_->align(points, count);
  return count;
}

void FilePass::encode(size_t slot, std::span<const int32_t> ids) {
  InFlight& own = slots_[slot];
  own.matched = std::ranges::count_if(ids, [](int32_t id) { return id != kNoPolygon; });
  if (own.matched > 0) any_matched_ = true;
  sink_->encode(*own.chunk, ids);
}

void FilePass::place(size_t slot) {
  const InFlight& own = slots_[slot];
  Chunk& chunk = *own.chunk;
  chunk.output_offset = out_->reserve(chunk.output.size());
  if (!out_->seekable()) out_->write_at(chunk.output_offset, chunk.output);
  sink_->placed(chunk);

  tally_.points += chunk.points;
  tally_.matched += own.matched;
  ++tally_.chunks;
  tally_.chunks_skipped += chunk.skipped ? 1 : 0;
  if (tally_.unusable == 0) tally_.first_unusable_line = chunk.first_unusable_line;
  tally_.unusable += chunk.unusable;
  tally_.untransformed += own.untransformed;
  tally_.extent.add(own.extent);
  host_->progress(tally_.points, chunk.progress);
}

void FilePass::write(size_t slot) {
  const Chunk& chunk = *slots_[slot].chunk;
  if (out_->seekable()) out_->write_at(chunk.output_offset, chunk.output);
}

}  // namespace pinpoly
