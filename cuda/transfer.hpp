// How each transfer mode copies, and how many blocks it leaves to the classifying kernel.
#pragma once

#include "backend/gpu.hpp"
#include "cuda/resources.hpp"

namespace pinpoly::cuda {

/// Queues a copy between device memory and pinned memory. Unless `transfer` is `memcpy`, a kernel
/// copies: pass the pinned memory's mapped address, aligned as `launch_copy` requires.
void copy(Transfer transfer, const Stream& stream, void* to, const void* from, size_t bytes,
          cudaMemcpyKind direction);

/// The most blocks for the classifying kernel.
int locate_blocks(Transfer transfer, int multiprocessors);

}  // namespace pinpoly::cuda
