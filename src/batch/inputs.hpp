#pragma once

#include "batch/run_options.hpp"

namespace pinpoly {

/// Turns the options' files, folders, patterns and lists into inputs, in order and each once. Those
/// of all shards are included. Sets `job.batch`.
std::vector<JobFile> find_inputs(const RunOptions& options, Job& job);

}  // namespace pinpoly
