#include "cuda/transfer.hpp"

#include "cuda/kernels.hpp"

namespace pinpoly::cuda {
namespace {

/// Enough loads in flight to fill the bus, on few enough multiprocessors to leave most free.
constexpr int kUpBlocks = 16;
/// An upload's read requests queue behind a download's writes, so a fast download stalls it. Two
/// blocks spread the ids over the next upload, which moves at least twice the bytes.
constexpr int kDownBlocks = 2;
/// With the GPU to itself: several waves, so that the last is short.
constexpr int kBlocksPerMultiprocessor = 96;
/// A kernel that fills the GPU keeps the copy kernels out until its last wave, with the bus idle.
constexpr int kSharingBlocksPerMultiprocessor = 6;
/// On mapped memory the bus is the limit, and a small grid lets the next stream's kernel start.
constexpr int kMappedBlocksPerMultiprocessor = 2;

}  // namespace

void copy(Transfer transfer, const Stream& stream, void* to, const void* from, size_t bytes,
          cudaMemcpyKind direction) {
  if (transfer == Transfer::memcpy) return stream.copy(to, from, bytes, direction);
  const int blocks = direction == cudaMemcpyHostToDevice ? kUpBlocks : kDownBlocks;
  check(launch_copy({stream.get(), blocks}, to, from, bytes), "launch a copy kernel");
}

int locate_blocks(Transfer transfer, int multiprocessors) {
  if (transfer == Transfer::memcpy) return multiprocessors * kBlocksPerMultiprocessor;
  return multiprocessors * (transfer == Transfer::mapped ? kMappedBlocksPerMultiprocessor
                                                         : kSharingBlocksPerMultiprocessor);
}

}  // namespace pinpoly::cuda
