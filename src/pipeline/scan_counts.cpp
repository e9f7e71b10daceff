#include "pipeline/scan_counts.hpp"

#include "support/text.hpp"

namespace pinpoly {

void ScanCounts::add(const ScanCounts& other) {
  // Enough points to tell whether they would match with their axes swapped.
  constexpr size_t kSamplePoints = 5000;
  *this += other;
  chunks += other.chunks;
  chunks_skipped += other.chunks_skipped;
  chunks_on_gpu += other.chunks_on_gpu;
  chunks_finished_on_gpu += other.chunks_finished_on_gpu;
  if (unusable == 0) first_unusable_line = other.first_unusable_line;
  if (unusable_cause == nullptr) unusable_cause = other.unusable_cause;
  unusable += other.unusable;
  unchosen += other.unchosen;
  crs.untransformed += other.crs.untransformed;
  crs.beyond_180 += other.crs.beyond_180;
  for (const auto& [fault, count] : other.faults) faults[fault] += count;
  add_tallies(other.tallies);
  extent.add(other.extent);
  if (sample.size() < kSamplePoints)
    sample.insert(sample.end(), other.sample.begin(), other.sample.end());
}

void ScanCounts::add_tallies(std::span<const uint64_t> others) {
  tallies.resize(std::max(tallies.size(), others.size()));
  for (size_t i = 0; i < others.size(); ++i) tallies[i] += others[i];
}

void ScanCounts::take_sample(const PointBatch& batch) {
  constexpr size_t kSampleOfChunk = 500;
  for (size_t i = 0; i < batch.count; i += batch.count / kSampleOfChunk + 1)
    sample.push_back(batch.position(i));
}

void ScanCounts::warn(const SourceInfo& source, bool keeps_unmatched, Warnings& warnings) const {
  const char* fate = keeps_unmatched ? "kept as unmatched" : "left out";
  if (unusable > 0) {
    warnings.add("{}: {} without usable coordinates, {}; the first is on {} {}{}", source.name,
                 counted(unusable, "row"), fate, source.place, with_commas(first_unusable_line),
                 unusable_cause != nullptr ? fmt::format("\n  Some are {}", unusable_cause) : "");
  }
  if (crs.beyond_180 > 0) {
    warnings.add(
        "{}: {} with a longitude over 180, where no polygon lies\n  If longitudes run from 0 to "
        "360, use --wrap-longitude.",
        source.name, counted(crs.beyond_180, "point"));
  }
  if (crs.untransformed > 0) {
    warnings.add("{}: {} cannot be transformed into the polygons' CRS, and {}", source.name,
                 counted(crs.untransformed, "point"), fate);
  }
  for (const auto& [fault, count] : faults)
    warnings.add("{}: {} {}", source.name, counted(count, "point"), fault);
  if (points == 0) warnings.add("{}: it has no points", source.name);
}

}  // namespace pinpoly
