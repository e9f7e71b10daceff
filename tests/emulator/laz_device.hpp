#pragma once

#include "backend/gpu.hpp"
#include "gpu_laz/device.hpp"

namespace pinpoly::test {

/// Takes tasks through the steps of src/gpu_laz as the kernels do, with one thread for a team.
std::unique_ptr<LazDevice> make_host_laz_device(const Reduction* reduction,
                                                const GpuOptions& options);

}  // namespace pinpoly::test
