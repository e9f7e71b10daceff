#include "jobs/passage.hpp"

namespace pinpoly {

void Tally::add(const Tally& other) {
  // Enough to tell whether points would match with their axes swapped.
  constexpr size_t kSamplePoints = 5000;
  counts += other.counts;
  chunks += other.chunks;
  chunks_skipped += other.chunks_skipped;
  if (unusable == 0) first_unusable_line = other.first_unusable_line;
  chunks_digested += other.chunks_digested;
  unusable += other.unusable;
  unchosen += other.unchosen;
  doubts.untransformed += other.doubts.untransformed;
  doubts.beyond_seam += other.doubts.beyond_seam;
  for (const auto& [fault, count] : other.faults) faults[fault] += count;
  extent.add(other.extent);
  if (sample.size() < kSamplePoints)
    sample.insert(sample.end(), other.sample.begin(), other.sample.end());
}

}  // namespace pinpoly
