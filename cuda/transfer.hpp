// What each transfer mode means for a copy, and for the kernels beside it.
#pragma once

#include "backend/gpu.hpp"
#include "cuda/resources.hpp"

namespace pinpoly::cuda {

/// Queues a copy between device memory and pinned memory, which a copy kernel needs at its mapped
/// address. See `launch_copy` for the alignment.
void copy(Transfer transfer, const Stream& stream, void* to, const void* from, size_t bytes,
          cudaMemcpyKind direction);

/// The most blocks for the classifying kernel.
int locate_blocks(Transfer transfer, int multiprocessors);

}  // namespace pinpoly::cuda
