#pragma once

#include "engine/gpu.hpp"

namespace pinpoly::test {

/// Takes tasks through the steps of src/recode as the kernels do, with one thread for a team.
std::unique_ptr<Codec> make_host_codec(const Reduction* reduction, const GpuOptions& options);

}  // namespace pinpoly::test
