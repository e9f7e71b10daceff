#pragma once

#include "io/las/recoded.hpp"
#include "recode/task.hpp"

namespace pinpoly {

/// All that a device has to say of a chunk which it took through every step.
struct Digest {
  recode::Findings findings;
  las::Recoded recoded;
};

}  // namespace pinpoly
