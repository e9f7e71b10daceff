#pragma once

#include "jobs/context.hpp"

namespace pinpoly {

/// For `ground`: gives each file as its neighbours those whose points, by their headers' bounds,
/// may bear on its result.
void find_adjoining(std::span<FileResult> files, const Plan& plan);

}  // namespace pinpoly
