#pragma once

#include "pipeline/consumer.hpp"

namespace pinpoly {

/// Opens each file, checks what is cheap to check, and notes its size and CRS. Removes from `files`
/// those that fail. `check` runs before each file is opened, and may throw or skip that file.
void survey(Job& job, std::vector<JobFile*>& files, const Needs& needs,
            const std::function<void(JobFile&)>& check = {});

/// Compiles the job's expressions for the fields of the surveyed files. There is a matcher for each
/// layer of the job's selection.
std::unique_ptr<Query> compile(Job& job, std::span<JobFile* const> files,
                               std::vector<std::shared_ptr<const PolygonMatcher>> matchers,
                               Consumer& consumer);
/// The same without indexes, which only finds the mistakes.
std::unique_ptr<Query> compile(const Job& job, std::span<JobFile* const> files,
                               std::vector<const PolygonLayer*> layers, Consumer& consumer,
                               Warnings& warnings);

/// What a scan of surveyed files would cost. `matcher` is null until the polygons are loaded.
ScanCost cost_of(const Job& job, std::span<JobFile* const> files, const Needs& needs,
                 DeviceWork work, const PolygonMatcher* matcher);

struct ScanResult {
  ScanCounts counts;  ///< Of the inputs that were read to their end.
  /// An input failed after the consumer had seen some of it.
  bool output_tainted = false;
  /// An input was dropped, because a point lay outside its header's bounds while polygons were left
  /// out. Its status is still pending.
  bool out_of_bounds = false;
};

/// Gives the consumer every chunk of the surveyed files: decoded, filtered and located, on the CPU
/// or on GPUs. This is the only loop over chunks. It calls all of the consumer's methods but
/// `compile` and `finish`. In a batch, an input that fails is dropped, and the others go on.
ScanResult scan(Job& job, std::span<JobFile* const> files, const Query& query, Consumer& consumer);

}  // namespace pinpoly
