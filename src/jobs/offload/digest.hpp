#pragma once

#include "gpu_laz/task.hpp"
#include "io/las/recoded.hpp"

namespace pinpoly {

/// All that a device has to say of a chunk which it took through every step.
struct Digest {
  gpu_laz::MatchCounts counts;
  las::Recoded recoded;
};

}  // namespace pinpoly
