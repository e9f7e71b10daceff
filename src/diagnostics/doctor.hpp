#pragma once

#include <string>

#include "jobs/job.hpp"

namespace pinpoly {

/// Examines the GPU, measures whether its transfers overlap, and recommends flags. A missing or
/// failing GPU is a finding, not an error.
std::string doctor(const Callbacks& host, const RunFiles& files);

}  // namespace pinpoly
